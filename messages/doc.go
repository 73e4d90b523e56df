// Package messages defines everything that Millrace sends between nodes or keeps on disk. Its Go files are generated
// from the .proto files beside them, with protoc, protoc-gen-go and protoc-gen-go-grpc.
package messages

//go:generate sh -c "protoc --go_out=. --go_opt=paths=source_relative --go-grpc_out=. --go-grpc_opt=paths=source_relative *.proto"
