import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;

/**
 * Runs one job after another in one JVM, so that later jobs find its code compiled.
 * A line of JSON on standard input starts a job; the next line stops it, which is answered with "stopped".
 */
public final class Peer {
    public static void main(String[] arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> fail(error));
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            JsonNode job = new ObjectMapper().readTree(line);
            try (AutoCloseable running = arguments[0].equals("connect") ? new ConnectFilter(job) : StreamsView.start(job)) {
                input.readLine();
            }
            System.out.println("stopped");
        }
    }

    static void fail(Throwable error) {
        error.printStackTrace();
        Runtime.getRuntime().halt(1);
    }

    /** The batch size is raised from 16 KB, as Kafka's documentation advises for throughput. */
    static Map<String, Object> producerSettings(JsonNode job) {
        return new HashMap<>(Map.of(
            "compression.type", job.get("compression").asText(),
            "linger.ms", job.get("linger").asInt(),
            "batch.size", 256 * 1024));
    }

    /** As many records in one poll as the Python contenders take. */
    static Map<String, Object> consumerSettings() {
        return new HashMap<>(Map.of("auto.offset.reset", "earliest", "max.poll.records", 5000));
    }
}
