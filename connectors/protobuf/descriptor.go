package protobuf

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/suggest"
)

const (
	nameOption = "message-class-name"
	textOption = "schema"
	fileOption = "schema-file"
)

// findMessage leaves any fault in the options. With no schema, it looks among the types that the program has linked in.
func findMessage(options *connectors.Options, dir string) protoreflect.MessageDescriptor {
	name := options.Required(nameOption)
	text, hasText := options.Lookup(textOption)
	path, hasFile := options.Lookup(fileOption)
	var files []protoreflect.FileDescriptor
	var err error
	switch {
	case hasText && hasFile:
		options.Fail(textOption, "cannot be set together with 'protobuf.%s'", fileOption)
	case hasText:
		const file = "schema.proto"
		if files, err = compile(file, &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(map[string]string{file: text})}); err != nil {
			options.Fail(textOption, "cannot be used: %v", err)
		}
	case hasFile:
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if files, err = load(path); err != nil {
			options.Fail(fileOption, "cannot be used: %v", err)
		}
	default:
		if linked, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(name)); err == nil {
			return linked.Descriptor()
		}
		options.Fail(nameOption, "names a Java class, which cannot be loaded; also give its .proto file in 'protobuf.%s'", fileOption)
	}
	return choose(options, name, files)
}

func compile(file string, resolver protocompile.Resolver) ([]protoreflect.FileDescriptor, error) {
	compiled, err := (&protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolver)}).Compile(context.Background(), file)
	if err != nil {
		return nil, err
	}
	return []protoreflect.FileDescriptor{compiled[0]}, nil
}

// load reads a .proto file, whose imports are relative to its folder, or else a descriptor set.
func load(path string) (files []protoreflect.FileDescriptor, err error) {
	if filepath.Ext(path) == ".proto" {
		return compile(filepath.Base(path), &protocompile.SourceResolver{ImportPaths: []string{filepath.Dir(path)}})
	}
	var set descriptorpb.FileDescriptorSet
	encoded, err := os.ReadFile(path)
	if err == nil {
		err = proto.Unmarshal(encoded, &set)
	}
	if err != nil {
		return nil, err
	}
	all, err := protodesc.NewFiles(&set)
	all.RangeFiles(func(file protoreflect.FileDescriptor) bool {
		files = append(files, file)
		return true
	})
	return files, err
}

// choose takes a message's full name, or that of its Java class, which ends in its name within its file.
func choose(options *connectors.Options, name string, files []protoreflect.FileDescriptor) protoreflect.MessageDescriptor {
	var all []protoreflect.MessageDescriptor
	for _, file := range files {
		all = appendMessages(all, file.Messages())
	}
	var names []string
	var best []protoreflect.MessageDescriptor
	class, longest := "."+strings.ReplaceAll(name, "$", "."), 0
	for _, descriptor := range all {
		full := string(descriptor.FullName())
		if names = append(names, full); full == name {
			return descriptor
		}
		switch local := strings.TrimPrefix("."+full, "."+string(descriptor.ParentFile().Package())+"."); {
		case !strings.HasSuffix(class, "."+strings.TrimPrefix(local, ".")), len(local) < longest:
		case len(local) == longest:
			best = append(best, descriptor)
		default:
			best, longest = []protoreflect.MessageDescriptor{descriptor}, len(local)
		}
	}
	if len(best) != 1 {
		options.Fail(nameOption, "is '%s', which is not the name of one message in the schema%s", name, suggest.Hint(name, names))
		return nil
	}
	return best[0]
}

func appendMessages(all []protoreflect.MessageDescriptor, messages protoreflect.MessageDescriptors) []protoreflect.MessageDescriptor {
	for i := range messages.Len() {
		all = appendMessages(append(all, messages.Get(i)), messages.Get(i).Messages())
	}
	return all
}
