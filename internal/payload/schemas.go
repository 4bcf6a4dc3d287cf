package payload

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// SchemaFiles says which schemas describe the bodies of some queues.
type SchemaFiles struct {
	Queues    []string `json:"-"`                    // names, in which * is any text; none is every queue
	Proto     []string `json:"proto,omitempty"`      // .proto files and descriptor sets
	ProtoPath []string `json:"proto_path,omitempty"` // further folders for their imports
	ProtoType string   `json:"proto_type,omitempty"` // of the messages that name none
	Avro      string   `json:"avro_schema,omitempty"`
}

// Schemas are SchemaFiles that have been read. They are safe for concurrent use.
type Schemas struct {
	queues    *regexp.Regexp // nil for every queue
	proto     *protoTypes
	protoType protoreflect.MessageDescriptor
	avro      *avroType
}

// Flags are the command-line flags that name these files, from any folder.
func (f SchemaFiles) Flags() (flags []string) {
	f = f.Absolute()
	for _, path := range f.Proto {
		flags = append(flags, "--proto", path)
	}
	for _, path := range f.ProtoPath {
		flags = append(flags, "--proto-path", path)
	}
	if f.ProtoType != "" {
		flags = append(flags, "--proto-type", f.ProtoType)
	}
	if f.Avro != "" {
		flags = append(flags, "--avro-schema", f.Avro)
	}
	return flags
}

// Absolute names the same files from any folder.
func (f SchemaFiles) Absolute() SchemaFiles {
	absolute := func(path string) string {
		if full, err := filepath.Abs(path); err == nil && path != "" {
			return full
		}
		return path
	}
	f.Proto, f.ProtoPath, f.Avro = slices.Clone(f.Proto), slices.Clone(f.ProtoPath), absolute(f.Avro)
	for _, paths := range [][]string{f.Proto, f.ProtoPath} {
		for i := range paths {
			paths[i] = absolute(paths[i])
		}
	}
	return f
}

// Catalog is the schemas of all queues. For each, the first entry that names it counts.
type Catalog []*Schemas

// catalogs are those that have been loaded. A job asks for its catalog once for each of its queues.
var catalogs sync.Map

// LoadCatalog reads every file, once in the life of the process. Its error is one of usage.
func LoadCatalog(entries ...SchemaFiles) (all Catalog, err error) {
	key := fmt.Sprintf("%q", entries)
	if loaded, ok := catalogs.Load(key); ok {
		return loaded.(Catalog), nil
	}
	protos := map[string]*protoTypes{} // Entries often differ only in their type.
	for _, entry := range entries {
		s, err := entry.load(protos)
		if err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	catalogs.Store(key, all)
	return all, nil
}

// For returns the schemas of a letter, by the queue that holds it or that in which it failed; or nil.
func (c Catalog) For(queue, origin string) *Schemas {
	for _, s := range c {
		if s.queues == nil || s.queues.MatchString(queue) || origin != "" && s.queues.MatchString(origin) {
			return s
		}
	}
	return nil
}

func (f SchemaFiles) load(protos map[string]*protoTypes) (s *Schemas, err error) {
	s = &Schemas{}
	if len(f.Queues) > 0 {
		s.queues = human.Wildcard(f.Queues...)
	}
	if len(f.Proto) > 0 {
		key := fmt.Sprintf("%q%q", f.Proto, f.ProtoPath)
		if protos[key] == nil {
			if protos[key], err = loadProto(f.Proto, f.ProtoPath); err != nil {
				return nil, err
			}
		}
		s.proto = protos[key]
	} else if f.ProtoType != "" || len(f.ProtoPath) > 0 {
		return nil, problem.New(problem.Usage, "a Protobuf type or import path is given without a schema").
			Then("Add --proto FILE.")
	}
	if f.ProtoType != "" {
		if s.protoType, err = s.proto.require(f.ProtoType); err != nil {
			return nil, err
		}
	}
	if f.Avro != "" {
		s.avro, err = loadAvro(f.Avro)
	}
	return s, err
}

const largestSchema = 32 << 20

func readSchema(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, largestSchema+1))
	if len(data) > largestSchema {
		return nil, fmt.Errorf("%s is larger than %s; check that it is the right file", path,
			human.Bytes(largestSchema))
	}
	return data, err
}

// readSchemaText reads a file as UTF-8, or as its byte order mark says.
func readSchemaText(path string) ([]byte, error) {
	text, err := readSchema(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return text, err
}
