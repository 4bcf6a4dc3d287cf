package message

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bolthole-dev/bolthole/internal/human"
)

// layout is how a tool saves a message: as a file with the body and a JSON file with the rest, both named by one stem.
type layout struct {
	stem                   *regexp.Regexp
	bodySuffix, jsonSuffix string
	decode                 func(raw []byte) (Record, error)
	bodyInJSON             bool   // the JSON file can hold the body instead
	withoutJSON            string // the caveat for a body alone
}

const bodyAlone = "sent without any, and so not persistent, because "

var layouts = []*layout{
	{
		stem: regexp.MustCompile(`^rabtap-[0-9]+`), bodySuffix: ".dat", jsonSuffix: ".json",
		decode: decodeRabtapFile, bodyInJSON: true,
		withoutJSON: bodyAlone + "a .dat file has no .json file beside it",
	},
	{
		stem: regexp.MustCompile(`^msg-[0-9]+`), jsonSuffix: "-headers+properties.json",
		decode:      decodeDumpQueueFile,
		withoutJSON: bodyAlone + "rabbitmq-dump-queue saves them only with -full",
	},
}

// saved is one message in a folder.
type saved struct {
	*layout
	name             string // the stem
	hasBody, hasJSON bool
}

// savedAs says which message a file belongs to, and which part of it the file is.
func savedAs(file string) (saved, bool) {
	for _, l := range layouts {
		stem := l.stem.FindString(file)
		s := saved{layout: l, name: stem, hasBody: file == stem+l.bodySuffix, hasJSON: file == stem+l.jsonSuffix}
		if stem != "" && (s.hasBody || s.hasJSON) {
			return s, true
		}
	}
	return saved{}, false
}

// folder is the messages that rabtap or rabbitmq-dump-queue has saved, in the order in which it read them.
type folder struct {
	path      string
	messages  []saved
	bodyFiles bool // some bodies are in files of their own
}

func listFolder(path string) (f *folder, strays []string, err error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, nil, err
	}
	f = &folder{path: path}
	byStem := map[string]saved{}
	for _, entry := range entries {
		if s, ok := savedAs(entry.Name()); ok {
			other := byStem[s.name]
			s.hasBody, s.hasJSON = s.hasBody || other.hasBody, s.hasJSON || other.hasJSON
			byStem[s.name] = s
			f.bodyFiles = f.bodyFiles || s.hasBody
		} else if !strings.HasPrefix(entry.Name(), ".") {
			strays = append(strays, entry.Name())
		}
	}
	if len(byStem) == 0 && len(strays) > 0 {
		return nil, nil, fmt.Errorf("this folder has no file that is named as rabtap or rabbitmq-dump-queue names a "+
			"message (rabtap-NUMBER.json, msg-NUMBER). To import something in it, such as %.60q, name that", strays[0])
	}
	// The shorter name comes first, since msg-10000 follows msg-9999.
	f.messages = slices.SortedFunc(maps.Values(byStem), func(a, b saved) int {
		return cmp.Or(cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name))
	})
	return f, strays, nil
}

// pairOf returns the one message that a file makes with the file beside it, or nil if it is not half of such a pair.
func pairOf(dir, file string) *folder {
	s, ok := savedAs(file)
	if !ok {
		return nil
	}
	for _, suffix := range []string{s.bodySuffix, s.jsonSuffix} {
		if _, err := os.Lstat(filepath.Join(dir, s.name+suffix)); err != nil {
			return nil
		}
	}
	s.hasBody, s.hasJSON = true, true
	return &folder{path: dir, messages: []saved{s}}
}

func (f *folder) each(each func(Record) error) error {
	for _, s := range f.messages {
		rec, err := f.read(s)
		if err == nil {
			err = each(rec)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) read(s saved) (rec Record, err error) {
	bodyFile, jsonFile := s.name+s.bodySuffix, s.name+s.jsonSuffix
	if s.hasJSON {
		err = f.open(jsonFile, maxRecord, func(file io.Reader, _ int64) (err error) {
			rec, err = readOne(file, s.decode)
			return err
		})
	} else {
		rec.note(s.withoutJSON, "properties and headers")
	}
	switch {
	case err != nil:
	case s.hasBody && len(rec.Body) > 0:
		err = fmt.Errorf("%s has a body, and %s is another; keep one", jsonFile, bodyFile)
	case s.hasBody:
		err = f.open(bodyFile, maxBody, func(file io.Reader, size int64) error {
			rec.Body = make([]byte, size)
			_, err := io.ReadFull(file, rec.Body)
			return err
		})
	case len(rec.Body) > 0:
	case !s.bodyInJSON || f.bodyFiles:
		err = fmt.Errorf("%s has lost its body, %s; bring that back, or remove this file too", jsonFile, bodyFile)
	default:
		rec.note(perhapsInDatFile, "body")
	}
	return rec, err
}

// open calls read for a file of the folder. It refuses one that is too large before reading any of it, and a pipe,
// which would never end.
func (f *folder) open(name string, most int64, read func(file io.Reader, size int64) error) error {
	path := filepath.Join(f.path, name)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not an ordinary file", name)
	case info.Size() > most:
		return fmt.Errorf("%s is larger than %s, so no broker takes it", name, human.Bytes(most))
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := read(file, info.Size()); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// readOne reads a JSON file that must describe exactly one message.
func readOne(file io.Reader, decode func(raw []byte) (Record, error)) (only Record, err error) {
	found := false
	err = readValues(file, decode, func(rec Record) error {
		if found {
			return errors.New("it holds more than one message")
		}
		only, found = rec, true
		return nil
	})
	if err == nil && !found {
		err = errors.New("it is empty, as when the tool failed or was stopped while saving; remove it to go on")
	}
	return only, err
}
