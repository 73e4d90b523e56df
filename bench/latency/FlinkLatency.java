import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;

/**
 * Usage: FlinkLatency PORT DIR STATEMENT...
 *
 * <p>Flink SQL has no socket table, so this declares one, named events. Flink is set up for its least latency: with the
 * defaults, a watermark waits up to 200 ms and a network buffer up to 100 ms.
 */
public final class FlinkLatency {
  public static void main(String[] args) throws Exception {
    Configuration config = new Configuration();
    for (String listener : List.of("rest.bind-address", "rest.address", "jobmanager.bind-host", "taskmanager.bind-host")) {
      config.setString(listener, "127.0.0.1");
    }
    config.setString("parallelism.default", System.getenv().getOrDefault("FLINK_PARALLELISM", "1"));
    config.setString("pipeline.object-reuse", "true");
    config.setString("pipeline.auto-watermark-interval", "1 ms");
    config.setString("execution.buffer-timeout.interval", "1 ms");
    config.setString("execution.checkpointing.interval", "5 s");
    config.setString("execution.checkpointing.dir", "file://" + args[1]);
    StreamExecutionEnvironment streams = StreamExecutionEnvironment.getExecutionEnvironment(config);
    DataStream<Row> events = streams.socketTextStream("127.0.0.1", Integer.parseInt(args[0])).map(line -> {
      int comma = line.indexOf(',');
      return Row.of(Long.parseLong(line, 0, comma, 10), line.substring(comma + 1));
    }).returns(Types.ROW_NAMED(new String[] {"millis", "k"}, Types.LONG, Types.STRING));
    StreamTableEnvironment tables = StreamTableEnvironment.create(streams);
    tables.createTemporaryView("events", events, Schema.newBuilder()
        .columnByExpression("ts", "TO_TIMESTAMP_LTZ(millis, 3)").watermark("ts", "ts - INTERVAL '0.001' SECOND").build());
    for (int i = 2; i < args.length; i++) {
      tables.executeSql(args[i]).await();
    }
  }
}
