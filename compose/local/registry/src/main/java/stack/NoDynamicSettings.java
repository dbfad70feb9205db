package stack;

import io.apicurio.common.apps.config.DynamicConfigPropertyList;
import java.util.List;
import javax.enterprise.inject.Produces;
import javax.inject.Singleton;

/** Tells the registry that none of its settings can be changed while it runs. */
@Singleton
public class NoDynamicSettings {
    @Produces
    @Singleton
    DynamicConfigPropertyList settings() {
        return new DynamicConfigPropertyList(List.of());
    }
}
