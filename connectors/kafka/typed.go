package kafka

import "github.com/millrace-engine/millrace/connectors"

// Read returns a topic's records, from its earliest offsets. servers is HOST:PORT, with commas between several.
func Read[T any](servers, topic string, format connectors.Format) connectors.Input[T] {
	return connectors.Input[T](spec(servers, topic, format)).With("scan.startup.mode", earliest)
}

// Write returns a topic to write to, exactly once.
func Write[T any](servers, topic string, format connectors.Format) connectors.Output[T] {
	return connectors.Output[T](spec(servers, topic, format))
}

func spec(servers, topic string, format connectors.Format) connectors.Spec {
	return connectors.NewSpec(Connector(), format, "properties.bootstrap.servers", servers, "topic", topic)
}
