import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;

/** Jackson binds only the fields that the condition needs, and skips the rest, a schema included. */
final class JsonEvents implements Events {
    public static final class Row {
        public String region;
        public byte[] total;
    }

    public static final class Envelope {
        public String op;
        public Row after;
        public Envelope payload;
    }

    private final ObjectMapper mapper = new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);
    private final ObjectReader reader = mapper.readerFor(Envelope.class);

    @Override
    public Change read(byte[] value) throws IOException {
        Envelope document = reader.readValue(value);
        Envelope event = document.payload == null ? document : document.payload;
        return event.after == null
            ? new Change(event.op, null, null)
            : new Change(event.op, event.after.region, event.after.total);
    }

    @Override
    public byte[] moveIn(byte[] value) throws IOException {
        var document = (ObjectNode) mapper.readTree(value);
        envelope(document).put("op", "c").putNull("before");
        return mapper.writeValueAsBytes(document);
    }

    @Override
    public byte[] moveOut(byte[] value) throws IOException {
        var document = (ObjectNode) mapper.readTree(value);
        ObjectNode event = envelope(document);
        var row = (ObjectNode) event.get("after");
        row.put("tenant_id", 0).put("customer_id", 0).put("placed_at", 0).put("total", "AA==");
        row.put("region", "").put("status", "").put("currency", "");
        row.putNull("quantity").putNull("email").putNull("ship_to").putNull("note");
        row.putNull("shipping").putNull("due_on").putNull("paid_at");
        event.put("op", "d").putNull("after").set("before", row);
        return mapper.writeValueAsBytes(document);
    }

    private static ObjectNode envelope(ObjectNode document) {
        return document.has("payload") ? (ObjectNode) document.get("payload") : document;
    }
}
