package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/lockedfile"
	"go.yaml.in/yaml/v3"
)

var contextName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.@-]*$`)

func (m machine) add(name string, settings map[string]string) (string, error) {
	if !contextName.MatchString(name) { // not quoted: it may be a URL given in the wrong place
		return "", errors.New("a context's name takes letters, digits and _ . @ -\n  The address goes in --url")
	}
	entry, err := newEntry(name, settings)
	if err != nil {
		return "", err
	}
	return m.filePath(), m.edit(func(f *file, root *yaml.Node) error {
		if slices.Contains(f.names(), name) {
			return fmt.Errorf("context %q exists already\n  Choose another name, or edit %s", name, f.path)
		}
		if len(f.contexts) == 0 {
			setText(valueOf(root, "current"), name)
		}
		list := valueOf(root, "contexts")
		list.Kind, list.Tag, list.Value, list.Style = yaml.SequenceNode, "", "", 0
		list.Content = append(list.Content, entry)
		return nil
	})
}

func newEntry(name string, settings map[string]string) (*yaml.Node, error) {
	if err := checkSettings(settings); err != nil {
		return nil, err
	}
	entry, check := &yaml.Node{Kind: yaml.MappingNode}, newLayer("the flags")
	setText(valueOf(entry, "name"), name)
	for _, key := range keys {
		text := settings[key]
		if text == "" {
			continue
		}
		check.set(key, text, flagName(key))
		if isPath(key) {
			var err error
			if text, err = filepath.Abs(text); err != nil {
				return nil, err
			}
		}
		value := valueOf(entry, key)
		setText(value, text)
		if isSwitch(key) {
			value.Tag = "" // true, not "true"
		}
	}
	return entry, check.parse()
}

func (m machine) use(name string) error {
	return m.edit(func(f *file, root *yaml.Node) error {
		_, err := f.find(name)
		setText(valueOf(root, "current"), name)
		return err
	})
}

// edit changes the file's YAML tree, which keeps comments and order where
// viper's writer would not. It saves nothing if change fails.
func (m machine) edit(change func(f *file, root *yaml.Node) error) error {
	path := m.filePath()
	if path == "" {
		return errors.New("there is no home folder for a config file\n  Name a file with BOLTHOLE_CONFIG")
	}
	unwritable := func(err error) error {
		return fmt.Errorf("cannot save the config file: %w\n  Name a writable one with BOLTHOLE_CONFIG", err)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // a link into a dotfiles repository stays a link
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return unwritable(fmt.Errorf("%s is not a regular file", path))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return unwritable(err)
	}
	unlock, err := lockedfile.MutexAt(path + ".lock").Lock()
	if err != nil {
		return unwritable(err)
	}
	defer unlock()

	f, err := m.loadFile()
	if err != nil {
		return err
	}
	text, err := f.changed(change)
	if err != nil {
		return err
	}
	if err := replaceFile(path, text); err != nil {
		return unwritable(err)
	}
	return nil
}

func (f *file) changed(change func(f *file, root *yaml.Node) error) ([]byte, error) {
	if !utf8.Valid(f.text) {
		return nil, fmt.Errorf("%s has a comment in another encoding than UTF-8, which saving would garble\n  %s",
			f.path, saveAsUTF8)
	}
	// The YAML library doubles the line breaks in comments that end in CRLF.
	old := bytes.ReplaceAll(f.text, []byte("\r\n"), []byte("\n"))
	var doc yaml.Node
	var out bytes.Buffer
	if yaml.NewDecoder(bytes.NewReader(old)).Decode(&doc) != nil || doc.Content[0].Kind != yaml.MappingNode {
		// The file is valid and has no keys: all it can hold is comments.
		old = bytes.TrimSpace(old)
		if len(old) > 0 {
			out.Write(append(old, '\n'))
		}
		doc = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	if f.moreDocuments {
		return nil, fmt.Errorf(
			"%s goes on after a --- line, and saving would lose that part\n  Make it one YAML document", f.path)
	}
	root := doc.Content[0]
	version := valueOf(root, "version")
	version.Tag, version.Value = "", formatVersion
	if err := change(f, root); err != nil {
		return nil, err
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(&doc), encoder.Close())
	return out.Bytes(), err
}

// valueOf returns the value of a key in a mapping, adding the key if need be.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i < len(mapping.Content); i += 2 {
		if strings.EqualFold(mapping.Content[i].Value, key) { // as viper reads it
			return mapping.Content[i+1]
		}
	}
	value := &yaml.Node{Kind: yaml.ScalarNode}
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	return value
}

func setText(node *yaml.Node, text string) {
	node.Kind, node.Tag, node.Value = yaml.ScalarNode, "!!str", text
}

// replaceFile leaves either the old file or the new one, which only its owner can read.
func replaceFile(path string, text []byte) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".config-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(text)
	if err := cmp.Or(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
