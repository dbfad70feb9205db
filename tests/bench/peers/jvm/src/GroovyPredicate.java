import java.util.Map;
import javax.script.Bindings;
import javax.script.Compilable;
import javax.script.CompiledScript;
import javax.script.ScriptEngine;
import javax.script.ScriptEngineManager;
import javax.script.ScriptException;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.transforms.predicates.Predicate;

/**
 * Stands in for Debezium's Filter transform: a Groovy condition, compiled once through JSR 223 and given the
 * record's parts under the names that Debezium documents. A tombstone is true without being evaluated.
 */
final class GroovyPredicate implements Predicate<SinkRecord> {
    private final ScriptEngine engine = new ScriptEngineManager().getEngineByName("groovy");
    private CompiledScript condition;

    @Override
    public void configure(Map<String, ?> settings) {
        try {
            condition = ((Compilable) engine).compile((String) settings.get("condition"));
        } catch (ScriptException error) {
            throw new DataException(error);
        }
    }

    @Override
    public boolean test(SinkRecord record) {
        if (record.value() == null) {
            return true;
        }
        Bindings bindings = engine.createBindings();
        bindings.put("key", record.key());
        bindings.put("value", record.value());
        bindings.put("keySchema", record.keySchema());
        bindings.put("valueSchema", record.valueSchema());
        bindings.put("topic", record.topic());
        try {
            return (Boolean) condition.eval(bindings);
        } catch (ScriptException error) {
            throw new DataException(error);
        }
    }

    @Override
    public ConfigDef config() {
        return new ConfigDef().define("condition", ConfigDef.Type.STRING, ConfigDef.Importance.HIGH, "What to keep.");
    }

    @Override
    public void close() {}
}
