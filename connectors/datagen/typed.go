package datagen

import "github.com/millrace-engine/millrace/connectors"

// Values returns made-up values. Options such as 'number-of-rows' and 'fields.NAME.max' shape them.
func Values[T any]() connectors.Input[T] { return connectors.Input[T]{Connector: Connector()} }
