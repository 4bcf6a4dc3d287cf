//go:build unix

package spool

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// createNameless unlinks the file at once, so that the system frees it however the process ends.
func createNameless(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

func diskOf(folder string) (disk, error) {
	const tmpfs, ramfs = 0x01021994, 0x858458f6 // as Linux numbers them
	var fs unix.Statfs_t
	if err := unix.Statfs(folder, &fs); err != nil {
		return disk{}, &os.PathError{Op: "statfs", Path: folder, Err: err}
	}
	kind := uint32(fs.Type) //nolint:unconvert // The types of these fields differ from system to system.
	return disk{
		free:     int64(fs.Bavail) * int64(fs.Bsize), //nolint:unconvert // See above.
		isMemory: runtime.GOOS == "linux" && (kind == tmpfs || kind == ramfs),
	}, nil
}
