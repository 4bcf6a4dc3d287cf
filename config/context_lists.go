package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// Schema says which schemas describe the bodies of some queues.
type Schema struct {
	Queues    []string // names, in which * is any text; none is every queue
	Proto     []string // .proto files and descriptor sets
	ProtoPath []string // further folders for their imports
	ProtoType string   // of the messages that name none
	Avro      string
}

// Ignore names findings that doctor only counts.
type Ignore struct {
	Check   string
	Subject string // in which * is any text; "" is every subject
	Below   int64  // if not 0, only while fewer messages are concerned
}

// lists are the settings of a context that are not one text each, and so have no flag or variable of the same form.
type lists struct {
	conventions []Convention
	schemas     []Schema
	redact      []string
	ignore      []Ignore
}

var listKeys = []string{"conventions", "schemas", "redact", "ignore"}

// locator makes a path in the config file absolute.
type locator struct{ dir, home string }

func (at locator) path(text string) string {
	if inHome, ok := strings.CutPrefix(text, "~/"); ok {
		return filepath.Join(at.home, inHome)
	}
	if text == "" || filepath.IsAbs(text) {
		return text
	}
	return filepath.Join(at.dir, text)
}

func (l *lists) parse(entry map[string]any, at locator) (err error) {
	var failures [4]error
	l.conventions, failures[0] = each(entry, "conventions", parseConvention)
	l.schemas, failures[1] = each(entry, "schemas", at.parseSchema)
	l.ignore, failures[2] = each(entry, "ignore", parseIgnore)
	l.redact, failures[3] = textList(entry, "redact")
	return errors.Join(failures[:]...)
}

// each parses a list of tables.
func each[T any](entry map[string]any, key string, parse func(map[string]any) (T, error)) (all []T, err error) {
	entries, err := tables(key, entry[key])
	for _, table := range entries {
		item, err := parse(table)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		all = append(all, item)
	}
	return all, err
}

// textList reads a list of texts, or one text in its place.
func textList(table map[string]any, key string) (all []string, err error) {
	value, given := table[key]
	items, isList := value.([]any)
	if given && !isList {
		items = []any{value}
	}
	for _, item := range items {
		text, err := scalar(key, item)
		if err != nil {
			return nil, err
		}
		all = append(all, text)
	}
	return all, nil
}

func optionalText(table map[string]any, key string) (string, error) {
	if value, given := table[key]; given {
		return scalar(key, value)
	}
	return "", nil
}

func (at locator) parseSchema(table map[string]any) (s Schema, err error) {
	if err := checkKeys(table, []string{"queues", "proto", "proto_path", "proto_type", "avro_schema"}); err != nil {
		return s, err
	}
	var failures [5]error
	s.Queues, failures[0] = textList(table, "queues")
	s.Proto, failures[1] = textList(table, "proto")
	s.ProtoPath, failures[2] = textList(table, "proto_path")
	s.ProtoType, failures[3] = optionalText(table, "proto_type")
	s.Avro, failures[4] = optionalText(table, "avro_schema")
	if err := errors.Join(failures[:]...); err != nil {
		return s, err
	}
	if len(s.Proto) == 0 && s.Avro == "" {
		return s, errors.New("an entry names no file\n  Give proto or avro_schema")
	}
	s.Avro = at.path(s.Avro)
	for _, paths := range [][]string{s.Proto, s.ProtoPath} {
		for i := range paths {
			paths[i] = at.path(paths[i])
		}
	}
	return s, nil
}

func parseIgnore(table map[string]any) (i Ignore, err error) {
	if err := checkKeys(table, []string{"check", "subject", "below"}); err != nil {
		return i, err
	}
	if value, given := table["below"]; given {
		count, _ := value.(int)
		if i.Below = int64(count); count < 1 {
			return i, errors.New("below must be a whole number of messages, 1 or more")
		}
	}
	if i.Check, err = scalar("check", table["check"]); err == nil {
		i.Subject, err = optionalText(table, "subject")
	}
	return i, err
}

// values are the lists as "context show" gives them.
func (l lists) values(source string) (all []Value) {
	add := func(key string, words ...string) {
		all = append(all, Value{key, strings.Join(strings.Fields(strings.Join(words, " ")), " "), source})
	}
	for _, c := range l.conventions {
		all = append(all, Value{"convention", c.describe(), source})
	}
	for _, s := range l.schemas {
		queues := "*"
		if len(s.Queues) > 0 {
			queues = strings.Join(s.Queues, ",")
		}
		add("schema", queues+":", strings.Join(s.Proto, " "), s.ProtoType, s.Avro)
	}
	for _, field := range l.redact {
		add("redact", field)
	}
	for _, i := range l.ignore {
		if i.Below > 0 {
			add("ignore", i.Check, i.Subject, fmt.Sprint("below ", i.Below))
		} else {
			add("ignore", i.Check, i.Subject)
		}
	}
	return all
}
