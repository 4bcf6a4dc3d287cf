package spool

import (
	"os"

	"golang.org/x/sys/windows"
)

// createNameless has Windows delete the file with its last handle, which it closes however the process ends.
func createNameless(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}

func diskOf(folder string) (disk, error) {
	var free uint64
	name, err := windows.UTF16PtrFromString(folder)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	if err != nil {
		return disk{}, &os.PathError{Op: "GetDiskFreeSpaceEx", Path: folder, Err: err}
	}
	return disk{free: int64(free)}, nil
}
