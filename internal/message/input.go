package message

import (
	"io"
	"os"
	"path/filepath"
)

// Input is a file or a folder of messages. It can be read any number of times.
type Input struct {
	// Strays are the entries of a folder that are no part of a message, apart from hidden ones.
	Strays []string

	file   io.ReadSeeker
	folder *folder // nil if file holds the messages itself
}

// Open looks at what file is: JSON, an open folder, or one of the two files in which a tool has saved a message. The
// other one is then read with it.
func Open(file io.ReadSeeker) (*Input, error) {
	if onDisk, ok := file.(*os.File); ok {
		info, err := onDisk.Stat()
		if err != nil {
			return nil, err
		}
		if info.IsDir() {
			folder, strays, err := listFolder(onDisk.Name())
			return &Input{folder: folder, Strays: strays}, err
		}
		if pair := pairOf(filepath.Split(onDisk.Name())); pair != nil {
			return &Input{folder: pair}, nil
		}
	}
	return &Input{file: file}, checkRecordSizes(file, maxRecord)
}

// Each calls each for every message, in order. An error in the input names its file and line.
func (in *Input) Each(each func(Record) error) error {
	if in.folder != nil {
		return in.folder.each(each)
	}
	if _, err := in.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return ReadAll(in.file, each)
}
