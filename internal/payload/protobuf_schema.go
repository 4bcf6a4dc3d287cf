package payload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/bolthole-dev/bolthole/internal/human"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// protoTypes are the messages of some files and of their imports.
type protoTypes struct {
	full  map[string]protoreflect.MessageDescriptor
	short map[string][]string // full names by their last part, without Protobuf's own
	files map[protoreflect.FileDescriptor]bool
}

// loadProto reads each file by itself, since one may import another under a different name.
func loadProto(files, importPaths []string) (*protoTypes, error) {
	t := &protoTypes{
		full: map[string]protoreflect.MessageDescriptor{}, short: map[string][]string{},
		files: map[protoreflect.FileDescriptor]bool{},
	}
	for _, path := range files {
		var err error
		if strings.EqualFold(filepath.Ext(path), ".proto") {
			err = t.addSource(path, importPaths)
		} else {
			err = t.addSet(path)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(t.short) == 0 {
		return nil, problem.New(problem.Usage, "no message is defined in %s", human.Few(files))
	}
	return t, nil
}

// addSource looks for imports in importPaths, and then in the file's folder and each above it.
func (t *protoTypes) addSource(path string, importPaths []string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); err != nil {
		return problem.New(problem.Usage, "cannot read the Protobuf schema: %w", err)
	}
	folders := slices.Clone(importPaths)
	for below, dir := path, filepath.Dir(path); dir != below; below, dir = dir, filepath.Dir(dir) {
		folders = append(folders, dir)
	}
	open := func(name string) (io.ReadCloser, error) {
		text, err := readSchemaText(name)
		for i := 0; name != path && i < len(folders); i++ {
			if text, err = readSchemaText(filepath.Join(folders[i], name)); !errors.Is(err, fs.ErrNotExist) {
				break
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("the import %q is in no folder of or above the file; name its folder with --proto-path",
				name)
		}
		return io.NopCloser(bytes.NewReader(text)), err
	}
	compiler := protocompile.Compiler{
		Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: open}),
	}
	compiled, err := compiler.Compile(context.Background(), path)
	if err != nil {
		return problem.New(problem.Usage, "bad Protobuf schema: %w", err)
	}
	t.addFile(compiled[0])
	return nil
}

func (t *protoTypes) addSet(path string) error {
	const howTo = "Give a .proto file, or make a set with:  protoc --include_imports --descriptor_set_out=FILE"
	data, err := readSchema(path)
	if err != nil {
		return problem.New(problem.Usage, "cannot read the Protobuf schema: %w", err)
	}
	var set descriptorpb.FileDescriptorSet
	if proto.Unmarshal(data, &set) != nil || len(set.File) == 0 {
		return problem.New(problem.Usage, "%s is neither named .proto nor a descriptor set", path).Then(howTo)
	}
	files, err := protodesc.NewFiles(&set)
	if err != nil {
		return problem.New(problem.Usage, "bad descriptor set %s: %w", path, err).Then(howTo)
	}
	for file := range files.RangeFiles {
		t.addFile(file)
	}
	return nil
}

func (t *protoTypes) addFile(file protoreflect.FileDescriptor) {
	if t.files[file] {
		return
	}
	t.files[file] = true
	t.addMessages(file.Messages())
	for i := range file.Imports().Len() {
		t.addFile(file.Imports().Get(i).FileDescriptor)
	}
}

func (t *protoTypes) addMessages(messages protoreflect.MessageDescriptors) {
	for i := range messages.Len() {
		m := messages.Get(i)
		full, short := string(m.FullName()), string(m.Name())
		if t.full[full] != nil || m.IsMapEntry() {
			continue
		}
		t.full[full] = m
		if m.ParentFile().Package() != "google.protobuf" {
			t.short[short] = append(t.short[short], full)
		}
		t.addMessages(m.Messages())
	}
}

// find takes a full name, a type URL, or a last part that only one type has. It returns nil for any other.
func (t *protoTypes) find(name string) protoreflect.MessageDescriptor {
	name = strings.TrimPrefix(name[strings.LastIndexByte(name, '/')+1:], ".")
	if names := t.short[name]; len(names) == 1 {
		name = names[0]
	}
	return t.full[name]
}

// require is find for a name that the user gave.
func (t *protoTypes) require(name string) (protoreflect.MessageDescriptor, error) {
	if found := t.find(name); found != nil {
		return found, nil
	}
	if names := t.short[name]; len(names) > 1 {
		return nil, problem.New(problem.Usage, "several Protobuf types are named %q", name).
			Then("Give one of: %s", human.Few(slices.Sorted(slices.Values(names))))
	}
	names := slices.Concat(slices.Collect(maps.Values(t.short))...)
	slices.Sort(names)
	slices.SortStableFunc(names, func(a, b string) int {
		return levenshtein.Distance(name, a, nil) - levenshtein.Distance(name, b, nil)
	})
	return nil, problem.New(problem.Usage, "the Protobuf schema has no message %q", name).
		Then("It has: %s", human.Few(names))
}
