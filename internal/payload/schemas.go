package payload

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// SchemaFiles says which schemas describe the bodies of some queues.
type SchemaFiles struct {
	Queues    []string // names, in which * is any text; none is every queue
	Proto     []string // .proto files and descriptor sets
	ProtoPath []string // further folders for their imports
	ProtoType string   // of the messages that name none
	Avro      string
}

// Schemas are SchemaFiles that have been read. They are safe for concurrent use.
type Schemas struct {
	queues    *regexp.Regexp // nil for every queue
	proto     *protoTypes
	protoType protoreflect.MessageDescriptor
	avro      *avroType
}

// Catalog finds a queue's schemas. It reads their files once, when they are first needed. A nil Catalog has none.
type Catalog struct {
	load func() ([]*Schemas, error)
}

// NewCatalog reads nothing yet. For each queue, the first entry that names it counts.
func NewCatalog(entries ...SchemaFiles) *Catalog {
	return &Catalog{sync.OnceValues(func() (all []*Schemas, err error) {
		protos := map[string]*protoTypes{} // Entries often differ only in their type.
		for _, entry := range entries {
			s, err := entry.load(protos)
			if err != nil {
				return nil, err
			}
			all = append(all, s)
		}
		return all, nil
	})}
}

// Check reads every file. Its error is one of usage.
func (c *Catalog) Check() (err error) {
	if c != nil {
		_, err = c.load()
	}
	return err
}

// For returns the schemas of a letter, by the queue that holds it or that in which it failed; or nil. Check comes first.
func (c *Catalog) For(queue, origin string) *Schemas {
	if c == nil {
		return nil
	}
	all, _ := c.load()
	for _, s := range all {
		if s.queues == nil || s.queues.MatchString(queue) || origin != "" && s.queues.MatchString(origin) {
			return s
		}
	}
	return nil
}

func (f SchemaFiles) load(protos map[string]*protoTypes) (s *Schemas, err error) {
	s = &Schemas{}
	if len(f.Queues) > 0 {
		patterns := make([]string, len(f.Queues))
		for i, name := range f.Queues {
			patterns[i] = strings.ReplaceAll(regexp.QuoteMeta(name), `\*`, ".*")
		}
		if s.queues, err = regexp.Compile("^(?s:" + strings.Join(patterns, "|") + ")$"); err != nil {
			return nil, problem.New(problem.Usage, "bad queue name for a schema: %w", err)
		}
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
		return nil, fmt.Errorf("%s is larger than %s; check that it is the right file", path, human.Bytes(largestSchema))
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
