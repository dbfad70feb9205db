import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.sink.SinkRecord;

/**
 * What Kafka Connect does to filter a record: convert it, test it, and convert what is kept back to bytes.
 * A bare transactional loop drives that, so Connect pays nothing for its runtime, its keys or its headers.
 */
final class ConnectFilter implements AutoCloseable {
    private final JsonConverter converter = new JsonConverter();
    private final GroovyPredicate keep = new GroovyPredicate();
    private final JsonNode job;
    private final String target;
    private final Thread thread = new Thread(this::run);
    private volatile boolean stopping;

    ConnectFilter(JsonNode job) {
        this.job = job;
        target = job.get("target").asText();
        boolean schemas = job.get("format").asText().equals("json-schema");
        converter.configure(Map.of("schemas.enable", schemas), false);
        String total = schemas ? "value.after.total" : "new BigDecimal(new BigInteger(value.after.total.decodeBase64()), 2)";
        keep.configure(Map.of("condition", "value.op == 'd' || value.after.region == 'EU' && " + total + " >= 500"));
        thread.start();
    }

    private void run() {
        String bootstrap = job.get("bootstrap").asText();
        String name = job.get("name").asText();
        var reading = Peer.consumerSettings();
        reading.putAll(Map.of(
            "bootstrap.servers", bootstrap, "group.id", name,
            "enable.auto.commit", false, "isolation.level", "read_committed"));
        var writing = Peer.producerSettings(job);
        writing.putAll(Map.of("bootstrap.servers", bootstrap, "transactional.id", name));

        try (var consumer = new KafkaConsumer<>(reading, new ByteArrayDeserializer(), new ByteArrayDeserializer());
             var producer = new KafkaProducer<>(writing, new ByteArraySerializer(), new ByteArraySerializer())) {
            producer.initTransactions();
            consumer.subscribe(List.of(job.get("source").asText()));
            while (!stopping) {
                transact(consumer, producer);
            }
        }
    }

    private void transact(KafkaConsumer<byte[], byte[]> consumer, KafkaProducer<byte[], byte[]> producer) {
        var offsets = new HashMap<TopicPartition, OffsetAndMetadata>();
        long deadline = System.currentTimeMillis() + job.get("commit_interval").asLong();
        producer.beginTransaction();
        for (long left; (left = deadline - System.currentTimeMillis()) > 0; ) {
            var records = consumer.poll(Duration.ofMillis(left));
            records.forEach(record -> filter(record, producer));
            offsets.putAll(records.nextOffsets());
        }
        producer.sendOffsetsToTransaction(offsets, consumer.groupMetadata());
        producer.commitTransaction();
    }

    private void filter(ConsumerRecord<byte[], byte[]> record, KafkaProducer<byte[], byte[]> producer) {
        SchemaAndValue data = converter.toConnectData(record.topic(), record.value());
        var converted = new SinkRecord(
            record.topic(), record.partition(), null, record.key(), data.schema(), data.value(), record.offset());
        if (keep.test(converted)) {
            byte[] value = converter.fromConnectData(target, data.schema(), data.value());
            producer.send(new ProducerRecord<>(
                target, record.partition(), record.timestamp(), record.key(), value, record.headers()));
        }
    }

    @Override
    public void close() throws InterruptedException {
        stopping = true;
        thread.join();
    }
}
