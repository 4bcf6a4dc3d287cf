package shell

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/problem"
)

var notInFileNames = regexp.MustCompile(`^[.-]+|[^\pL\pN._-]+`)

// FileName keeps a name from the broker from choosing a folder.
func FileName(name string) string { return notInFileNames.ReplaceAllString(name, "_") }

// NewPath makes a typed path absolute, and refuses one that is taken.
func NewPath(path string) (string, error) {
	if path == "" {
		return "", problem.New(problem.Usage, "give the file a name")
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, rest)
	}
	if _, err := os.Lstat(path); err == nil {
		return "", problem.New(problem.Usage, "%s is already there; choose another name", path)
	}
	return filepath.Abs(path)
}

// WriteNew makes a private file, never over another, and returns its full path.
func WriteNew(path string, write func(io.Writer) error) (string, error) {
	path, err := NewPath(path)
	if err != nil {
		return "", err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	if err := errors.Join(write(f), f.Close()); err != nil {
		_ = os.Remove(path)
		return "", err
	}
	return path, nil
}
