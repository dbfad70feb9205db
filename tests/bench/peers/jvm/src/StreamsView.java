import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** The view in Kafka Streams: the Processor API over bytes, with the members in a logged in-memory store. */
final class StreamsView implements Processor<byte[], byte[], byte[], byte[]> {
    private static final String STORE = "members";
    private static final byte[] MEMBER = {1};

    private final Events events;
    private ProcessorContext<byte[], byte[]> context;
    private KeyValueStore<byte[], byte[]> members;

    private StreamsView(JsonNode job) {
        boolean avro = job.get("format").asText().equals("avro");
        events = avro ? new AvroEvents(job.get("schema").toString()) : new JsonEvents();
    }

    static KafkaStreams start(JsonNode job) {
        var bytes = Serdes.ByteArray();
        var topology = new Topology()
            .addSource("source", bytes.deserializer(), bytes.deserializer(), job.get("source").asText())
            .addProcessor("view", () -> new StreamsView(job), "source")
            .addStateStore(Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore(STORE), bytes, bytes), "view")
            .addSink("target", job.get("target").asText(), bytes.serializer(), bytes.serializer(), "view");

        var settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, job.get("name").asText());
        settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, job.get("bootstrap").asText());
        settings.put(StreamsConfig.STATE_DIR_CONFIG, job.get("state_dir").asText());
        settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
        settings.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, job.get("commit_interval").asInt());
        Peer.producerSettings(job).forEach((name, value) -> settings.put(StreamsConfig.producerPrefix(name), value));
        Peer.consumerSettings().forEach((name, value) -> settings.put(StreamsConfig.mainConsumerPrefix(name), value));

        var streams = new KafkaStreams(topology, settings);
        streams.setUncaughtExceptionHandler(error -> {
            Peer.fail(error);
            return null;
        });
        streams.start();
        return streams;
    }

    @Override
    public void init(ProcessorContext<byte[], byte[]> context) {
        this.context = context;
        members = context.getStateStore(STORE);
    }

    @Override
    public void process(Record<byte[], byte[]> record) {
        if (record.value() == null) {
            return;
        }
        try {
            Events.Change change = events.read(record.value());
            boolean update = change.op().equals("u");
            boolean held = members.get(record.key()) != null;
            if (change.matches()) {
                if (!held) {
                    members.put(record.key(), MEMBER);
                }
                context.forward(update && !held ? record.withValue(events.moveIn(record.value())) : record);
            } else if (held) {
                members.delete(record.key());
                context.forward(update ? record.withValue(events.moveOut(record.value())) : record);
                context.forward(record.withValue((byte[]) null));
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
