package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

// formatVersion is the config file's format. A file that names none has this one.
const formatVersion = "1"

// file is the parsed config file, with its text for edits.
type file struct {
	path     string
	text     []byte
	current  string
	contexts []*savedContext
	// moreDocuments says that the file goes on after a --- line, where viper stops reading.
	moreDocuments bool
}

type savedContext struct {
	name  string
	layer *layer
	lists
}

func (f *file) names() []string {
	names := make([]string, len(f.contexts))
	for i, c := range f.contexts {
		names[i] = c.name
	}
	return names
}

func (f *file) find(name string) (*savedContext, error) {
	if i := slices.Index(f.names(), name); i >= 0 {
		return f.contexts[i], nil
	}
	next := "Add it with: bolthole context add NAME --url URL"
	if len(f.contexts) > 0 {
		next = suggestName(name, f.names())
	}
	return nil, fmt.Errorf("there is no context %q in %s\n  %s", name, cmp.Or(f.path, "a config file"), next)
}

// loadFile reads the config file. Having none is fine, and so is a home that
// this user cannot enter, which is common in containers.
func (m machine) loadFile() (*file, error) {
	f := &file{path: m.filePath()}
	if !exists(f.path) {
		return f, nil
	}
	var err error
	if f.text, err = readText(f.path); err != nil {
		return nil, fmt.Errorf("cannot read the config file: %w", err)
	}
	if err := f.parse(home()); err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return f, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// yamlPlace matches the YAML errors that quote no value, which could be a password.
var yamlPlace = regexp.MustCompile("(?m)line \\d+: [^`\n]+$")

const saveAsUTF8 = "Save the file with the encoding UTF-8"

func (f *file) parse(home string) error {
	if bytes.IndexByte(f.text, 0) >= 0 {
		return errors.New("it has NUL bytes, as UTF-16 without a byte-order mark does\n  " + saveAsUTF8)
	}
	v := viper.New()
	v.SetConfigType("yaml")
	if err := v.ReadConfig(bytes.NewReader(markInvalidUTF8(f.text))); err != nil {
		next := "Indent with spaces, and put values with punctuation in 'single quotes'"
		if bytes.ContainsRune(f.text, '\u00a0') {
			next = "It has no-break spaces, as text copied from a web page does; type plain spaces in their place"
		}
		return fmt.Errorf("not valid YAML (%s)\n  %s",
			cmp.Or(yamlPlace.FindString(err.Error()), "it must be keys with values"), next)
	}
	documents := yaml.NewDecoder(bytes.NewReader(markInvalidUTF8(f.text)))
	_ = documents.Decode(new(yaml.Node)) // the first, which viper has read
	f.moreDocuments = documents.Decode(new(yaml.Node)) == nil
	if version := cmp.Or(v.GetString("version"), formatVersion); version != formatVersion {
		return fmt.Errorf("the file has format version %s, and this bolthole reads version %s\n  Upgrade bolthole",
			version, formatVersion)
	}
	if err := checkKeys(v.AllSettings(), []string{"version", "current", "contexts"}); err != nil {
		return err
	}
	f.current = v.GetString("current")
	// Contexts are a list because viper folds the case of map keys and splits them on dots.
	entries, err := tables("contexts", v.Get("contexts"))
	if err != nil {
		return err
	}
	for i, entry := range entries {
		name, err := scalar("name", entry["name"])
		if _, isText := entry["name"].(string); isText && err != nil {
			return fmt.Errorf("context number %d: %w", i+1, err)
		}
		if name == "" {
			return fmt.Errorf("context number %d needs a name, in quotes if it is a number", i+1)
		}
		if slices.Contains(f.names(), name) {
			return fmt.Errorf("two contexts are named %q", name)
		}
		c := &savedContext{name: name, layer: newLayer("context " + name)}
		if err := c.parse(entry, locator{filepath.Dir(f.path), home}); err != nil {
			return fmt.Errorf("context %s: %w", name, err)
		}
		f.contexts = append(f.contexts, c)
	}
	return nil
}

func (c *savedContext) parse(entry map[string]any, at locator) error {
	if err := checkKeys(entry, slices.Concat([]string{"name"}, keys, listKeys)); err != nil {
		return err
	}
	for _, key := range keys {
		value, ok := entry[key]
		if !ok {
			continue
		}
		text, err := scalar(key, value)
		if err != nil {
			return err
		}
		if isPath(key) {
			text = at.path(text)
		}
		c.layer.set(key, text, c.layer.name)
	}
	return c.lists.parse(entry, at)
}

func checkKeys(table map[string]any, known []string) error {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		// In {password:hunter2} the whole pair is one key.
		if name, _, pair := strings.Cut(key, ":"); pair {
			return fmt.Errorf("key %q needs a space after its colon", name)
		}
		if !slices.Contains(known, key) {
			return fmt.Errorf("unknown key %q\n  %s", key, suggestName(key, known))
		}
	}
	return nil
}

func tables(key string, value any) (out []map[string]any, err error) {
	notList := fmt.Errorf(`%s must be a list, each entry starting with "- " and holding keys with values`, key)
	list, ok := value.([]any)
	if !ok && value != nil {
		return nil, notList
	}
	for _, item := range list {
		table, ok := item.(map[string]any)
		if !ok {
			return nil, notList
		}
		out = append(out, table)
	}
	return out, nil
}

// scalar returns a value as text. It turns down what YAML has read as a number
// or a date, as the spelling is lost by then: a password 0123 would become 83.
func scalar(key string, value any) (string, error) {
	if list, ok := value.([]any); ok && (key == "url" || key == "api") {
		value = fmt.Sprintln(list...) // parseURLs splits at spaces too
	}
	switch text, isText := value.(string); {
	case strings.ContainsRune(text, utf8.RuneError):
		return "", fmt.Errorf("%s has a character in another encoding than UTF-8, such as Windows-1252\n  %s",
			key, saveAsUTF8)
	case isText:
		return text, nil
	case value == nil:
		return "", fmt.Errorf("%s has no value\n  Remove the line, or put the value in quotes if it starts with #", key)
	case isSwitch(key), key == "timeout":
		return fmt.Sprint(value), nil
	}
	return "", errors.New(key + " is not text to YAML\n  Put its value in quotes")
}
