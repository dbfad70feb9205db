import java.io.IOException;
import java.math.BigInteger;

/** Reads and rewrites the change events of one encoding. */
interface Events {
    /** Only what the condition needs; the region and the total are null in a delete. */
    record Change(String op, String region, byte[] total) {
        private static final BigInteger LEAST_CENTS = BigInteger.valueOf(50_000);

        boolean matches() {
            return "EU".equals(region) && new BigInteger(total).compareTo(LEAST_CENTS) >= 0;
        }
    }

    Change read(byte[] value) throws IOException;

    /** The update as an insert. */
    byte[] moveIn(byte[] value) throws IOException;

    /** The update as a delete whose `before` holds the key and neutral values. */
    byte[] moveOut(byte[] value) throws IOException;
}
