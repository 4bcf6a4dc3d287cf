package payload

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/avro"

	"github.com/bolthole-dev/bolthole/internal/problem"
)

// avroType is a node of a schema, with its references resolved.
type avroType struct {
	*avro.SchemaNode
	parts []*avroType // a record's fields, a union's branches, or the one type of an array's or a map's values
}

func loadAvro(path string) (*avroType, error) {
	text, err := readSchemaText(path)
	if err != nil {
		return nil, problem.New(problem.Usage, "cannot read the Avro schema: %w", err)
	}
	schema, err := parseAvro(text)
	if err != nil {
		return nil, problem.New(problem.Usage, "bad Avro schema %s: %w", path, err).
			Then("Give one .avsc file, in JSON, that defines every type that it uses.")
	}
	return schema, nil
}

func parseAvro(text []byte) (*avroType, error) {
	const bracketsInALevel = 4 // a record, its fields, a field and a union
	for tokens := jsontext.NewDecoder(bytes.NewBuffer(text), lenient...); ; {
		if _, err := tokens.ReadToken(); err != nil {
			break // The library says it better.
		} else if tokens.StackDepth() > bracketsInALevel*MaxDepth {
			return nil, errTooDeep
		}
	}
	schema, err := avro.Parse(string(text))
	if err != nil {
		return nil, err
	}
	named, root := avroNames{}, schema.Root()
	named.define(root)
	return named.resolve(root, "")
}

// avroNames are a schema's named types, by full name.
type avroNames map[string]*avroType

func avroFullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func avroParts(node *avro.SchemaNode) (parts []*avro.SchemaNode) {
	switch node.Type {
	case "record", "error":
		for i := range node.Fields {
			parts = append(parts, &node.Fields[i].Type)
		}
	case "union":
		for i := range node.Branches {
			parts = append(parts, &node.Branches[i])
		}
	case "array":
		parts = append(parts, node.Items)
	case "map":
		parts = append(parts, node.Values)
	}
	return parts
}

// define comes before resolve, since the library lets a name be used ahead of its definition.
func (n avroNames) define(node *avro.SchemaNode) {
	switch node.Type {
	case "record", "error", "enum", "fixed":
		n[avroFullName(node.Name, node.Namespace)] = &avroType{SchemaNode: node}
	}
	for _, part := range avroParts(node) {
		n.define(part)
	}
}

func (n avroNames) resolve(node *avro.SchemaNode, namespace string) (*avroType, error) {
	t := &avroType{SchemaNode: node}
	switch node.Type {
	case "null", "boolean", "int", "long", "float", "double", "bytes", "string", "array", "map", "union":
	case "record", "error", "enum", "fixed":
		name := avroFullName(node.Name, node.Namespace)
		t, namespace = n[name], name[:max(strings.LastIndexByte(name, '.'), 0)]
	default:
		for _, name := range []string{avroFullName(node.Type, namespace), node.Type} {
			if n[name] != nil {
				return n[name], nil
			}
		}
		return nil, fmt.Errorf("the type %.40q is not defined", node.Type)
	}
	for _, part := range avroParts(node) {
		resolved, err := n.resolve(part, namespace)
		if err != nil {
			return nil, err
		}
		t.parts = append(t.parts, resolved)
	}
	return t, nil
}
