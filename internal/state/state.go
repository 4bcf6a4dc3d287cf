// Package state finds the folder for journals, backups, rescue files and records of reads, and
// writes messages there durably.
package state

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/adrg/xdg"
)

// Env names the variable that sets the folder.
const Env = "BOLTHOLE_STATE_DIR"

// Folders returns where files of a kind may be, best first. A broker's pod
// often has nothing writable but the broker's own data volume.
func Folders(kind string) []string {
	if dir := os.Getenv(Env); dir != "" {
		return []string{filepath.Join(dir, kind)}
	}
	folders := []string{filepath.Join(xdg.StateHome, "bolthole", kind)}
	if _, err := os.Stat("/var/lib/rabbitmq"); err == nil {
		folders = append(folders, filepath.Join("/var/lib/rabbitmq/.bolthole", kind))
	}
	return folders
}

// Create makes a file that only its owner can read, and makes its name durable.
func Create(kind, name string) (*os.File, error) {
	file, err := open(kind, name, os.O_EXCL)
	if err != nil {
		return nil, err
	}
	if folder, err := os.Open(filepath.Dir(file.Name())); err == nil {
		_ = folder.Sync() // not every system can sync a folder
		_ = folder.Close()
	}
	return file, nil
}

func open(kind, name string, flag int) (*os.File, error) {
	var first error
	for _, dir := range Folders(kind) {
		file, err := openIn(dir, name, flag)
		if err == nil {
			return file, nil
		} else if first == nil {
			first = err
		}
	}
	return nil, fmt.Errorf("no folder is writable (%w); set %s to one that is", first, Env)
}

func openIn(dir, name string, flag int) (*os.File, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|flag, 0o600)
}

// NewID returns a name for a run or a file that sorts by time.
func NewID() string {
	return time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:5])
}

// Find returns the path of a file that is there. Otherwise its error wraps fs.ErrNotExist.
func Find(kind, name string) (path string, err error) {
	for _, dir := range Folders(kind) {
		path = filepath.Join(dir, name)
		if _, err = os.Lstat(path); err == nil {
			break
		}
	}
	return path, err
}

// Touch returns the path of a file that can be written, and makes it if it is not there.
func Touch(kind, name string) (string, error) {
	file, err := open(kind, name, 0)
	if err != nil {
		return "", err
	}
	return file.Name(), file.Close()
}
