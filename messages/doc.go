// Package messages defines everything that Millrace sends between nodes or keeps on disk. Its Go files are generated
// from the .proto files beside them, with protoc, protoc-gen-go and protoc-gen-go-grpc. Those are registered under
// millrace/, so that their names cannot clash with any others in a program.
//
// This is a part of the engine, and not a stable API: other programs use the HTTP API.
package messages

//go:generate sh -c "m=module=github.com/millrace-engine/millrace; protoc --proto_path=millrace=. --go_out=${DOLLAR}m:.. --go-grpc_out=${DOLLAR}m:.. *.proto"
