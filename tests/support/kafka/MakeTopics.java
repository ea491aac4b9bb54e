import java.io.FileReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;

/** Waits for the broker, and makes the topic that the tests read, and as many more of ten partitions as are asked for. */
public class MakeTopics {
    public static void main(String[] arguments) throws Exception {
        Properties settings = new Properties();
        settings.load(new FileReader(arguments[0]));
        List<NewTopic> topics = new ArrayList<>();
        topics.add(new NewTopic("orders", 3, (short) 1).configs(Map.of("min.insync.replicas", "2")));
        for (int number = 0; number < Integer.parseInt(arguments[1]); number++) {
            topics.add(new NewTopic("topic-" + number, 10, (short) 1));
        }
        try (Admin admin = Admin.create(settings)) {
            admin.createTopics(topics).all().get();
        }
    }
}
