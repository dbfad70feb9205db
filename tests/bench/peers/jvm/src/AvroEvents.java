import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;

/** Avro's fast reader, with a reader's schema of only the fields that the condition needs. */
final class AvroEvents implements Events {
    private static final int FRAME = 5; // the magic byte and the schema's id

    private final DatumReader<GenericRecord> narrow;
    private final DatumReader<GenericRecord> whole;
    private final GenericDatumWriter<GenericRecord> writer;
    private BinaryDecoder decoder;
    private BinaryEncoder encoder;
    private GenericRecord reused;

    @SuppressWarnings("unchecked")
    AvroEvents(String schemaText) {
        Schema schema = new Schema.Parser().parse(schemaText);
        Schema row = SchemaBuilder.record("Value").namespace(schema.getNamespace()).fields()
            .requiredString("region").requiredBytes("total").endRecord();
        Schema needed = SchemaBuilder.record(schema.getFullName()).fields()
            .name("after").type().optional().type(row).requiredString("op").endRecord();
        GenericData data = new GenericData().setFastReaderEnabled(true);
        narrow = data.createDatumReader(schema, needed);
        whole = data.createDatumReader(schema, schema);
        writer = new GenericDatumWriter<>(schema);
    }

    @Override
    public Change read(byte[] value) throws IOException {
        reused = narrow.read(reused, open(value));
        String op = reused.get("op").toString();
        var row = (GenericRecord) reused.get("after");
        if (row == null) {
            return new Change(op, null, null);
        }
        var buffer = (ByteBuffer) row.get("total");
        byte[] total = new byte[buffer.remaining()];
        buffer.get(total);
        return new Change(op, row.get("region").toString(), total);
    }

    @Override
    public byte[] moveIn(byte[] value) throws IOException {
        GenericRecord event = whole.read(null, open(value));
        event.put("op", "c");
        event.put("before", null);
        return write(event, value);
    }

    @Override
    public byte[] moveOut(byte[] value) throws IOException {
        GenericRecord event = whole.read(null, open(value));
        var row = (GenericRecord) event.get("after");
        for (Schema.Field field : row.getSchema().getFields()) {
            if (!field.name().equals("id")) {
                row.put(field.pos(), neutral(field.schema()));
            }
        }
        event.put("op", "d");
        event.put("before", row);
        event.put("after", null);
        return write(event, value);
    }

    private static Object neutral(Schema schema) {
        return switch (schema.getType()) {
            case INT -> 0;
            case LONG -> 0L;
            case STRING -> "";
            case BYTES -> ByteBuffer.allocate(1);
            default -> null;
        };
    }

    private BinaryDecoder open(byte[] value) {
        decoder = DecoderFactory.get().binaryDecoder(value, FRAME, value.length - FRAME, decoder);
        return decoder;
    }

    private byte[] write(GenericRecord event, byte[] original) throws IOException {
        var bytes = new ByteArrayOutputStream(original.length);
        bytes.write(original, 0, FRAME);
        encoder = EncoderFactory.get().binaryEncoder(bytes, encoder);
        writer.write(event, encoder);
        encoder.flush();
        return bytes.toByteArray();
    }
}
