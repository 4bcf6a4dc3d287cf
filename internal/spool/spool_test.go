package spool

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/letter"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/opt"
	"github.com/bolthole-dev/bolthole/internal/testkit/frameworktest"
)

var parser = letter.Parser{Frameworks: framework.NewReader(nil)}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onDisk opens a spool in a folder of its own, whatever that folder is on.
func onDisk(t *testing.T) (*Spool, string) {
	folder := t.TempDir()
	f, err := createNameless(filepath.Join(folder, "spool"))
	must(t, err)
	s := on(&store{file: f, folder: folder, free: func() (int64, error) { return math.MaxInt64, nil }})
	t.Cleanup(s.Close)
	return s, folder
}

func numbered(n, size int) *letter.Letter {
	body := bytes.Repeat([]byte{byte(n)}, size)
	l := parser.Parse("dlq", message.Message{Publishing: amqp.Publishing{Body: body}})
	l.ID = strconv.Itoa(n)
	return l
}

// fill adds letters until one is refused, and requires that all before it read back.
func fill(t *testing.T, s *Spool, size int) (kept int, refusal error) {
	t.Helper()
	var refs []Ref
	for len(refs) < 200 {
		ref, err := s.Add(numbered(len(refs), size))
		if refusal = err; err != nil {
			break
		}
		refs = append(refs, ref)
	}
	for l, err := range s.Letters(t.Context(), refs) {
		must(t, err)
		if want := numbered(kept, size); l.ID != want.ID || !bytes.Equal(l.Message.Body, want.Message.Body) {
			t.Fatalf("letter %d came back as %s", kept, l.ID)
		}
		kept++
	}
	return kept, refusal
}

func TestALetterComesBackWithEveryTypeAndProperty(t *testing.T) {
	t.Parallel()
	s, _ := onDisk(t)
	at := time.Unix(1_700_000_000, 0)
	full := message.Message{Exchange: "x\xff", Key: "k", Publishing: amqp.Publishing{
		ContentType: "a", ContentEncoding: "b", DeliveryMode: 2, Priority: 255, CorrelationId: "c", ReplyTo: "d",
		Expiration: "5", MessageId: "e", Timestamp: at, Type: "f", UserId: "g", AppId: "h", Body: []byte{0, 255},
		Headers: amqp.Table{
			"nil": nil, "bool": true, "i8": int8(-8), "u8": uint8(200), "i16": int16(-16), "u16": uint16(65535),
			"i32": int32(math.MinInt32), "u32": uint32(math.MaxUint32), "i64": int64(math.MinInt64),
			"f32": float32(-1.5), "f64": math.Inf(-1), "decimal": amqp.Decimal{Scale: 2, Value: -314}, "time": at,
			"\xfe": "\xff", "bytes": []byte{}, "list": []any{int8(1), []any{}, amqp.Table{"in": amqp.Table{}}},
			"long": strings.Repeat("s", 100_000),
		},
	}}
	bare := message.Message{Publishing: amqp.Publishing{Body: []byte{}}}
	for i, m := range []message.Message{full, bare} {
		want := parser.Parse("q"+strconv.Itoa(i), m)
		want.ID, want.Vhost = "9f3c2a1b77d0-2", "v"+strconv.Itoa(i)
		want.ReturnsLeft, want.Offset = opt.Some[int64](0), opt.Opt[int64]{Value: int64(i), Known: i > 0}
		ref, err := s.Add(want)
		must(t, err)
		got, err := s.Letter(ref)
		must(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %.600v", got)
		}
	}
}

func TestAnOutlineSaysWhatItsWholeLetterDoes(t *testing.T) {
	t.Parallel()
	s, _ := onDisk(t)
	for _, c := range frameworktest.Cases() {
		m := message.Message{Key: c.ParkedKey, Publishing: c.Parked}
		m.Body = append(bytes.Repeat([]byte(" "), 2*outlineBody), m.Body...)
		want := parser.Parse(c.Queue, m)
		ref, err := s.Add(want)
		must(t, err)
		got, err := s.Outline(ref)
		must(t, err)
		if got.Size != len(m.Body) || len(got.Message.Body) != outlineBody || got.Origin != want.Origin ||
			got.ErrorText() != want.ErrorText() || got.Key != want.Key || !got.DiedAt.Equal(want.DiedAt) {
			t.Errorf("%s: got %d of %d bytes, from %q with %q", c.Name, len(got.Message.Body), got.Size, got.Origin,
				got.ErrorText())
		}
	}
}

func TestTheFileIsPrivateAndHasNoName(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows keeps the name until the file is closed")
	}
	s, folder := onDisk(t)
	if kept, err := fill(t, s, 10_000); kept != 200 || s.store.written < 1<<20 || cap(s.store.buffer) > 2*writeSize {
		t.Errorf("kept %d, with %d bytes on disk: %v", kept, s.store.written, err)
	}
	info, err := s.store.file.(*os.File).Stat()
	must(t, err)
	if names, err := os.ReadDir(folder); len(names) > 0 || err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the folder holds %v (%v), and the mode is %v", names, err, info.Mode())
	}
}

func TestLettersAreReadWhileMoreAreAdded(t *testing.T) {
	t.Parallel()
	s, _ := onDisk(t)
	refs := make(chan Ref, 8)
	go func() {
		defer close(refs)
		for n := range 2000 {
			ref, _ := s.Add(numbered(n, n*7%5000))
			refs <- ref
		}
	}()
	n := 0
	for ref := range refs {
		if l, err := s.Letter(ref); err != nil || !bytes.Equal(l.Message.Body, numbered(n, n*7%5000).Message.Body) {
			t.Errorf("letter %d: %v", n, err)
		}
		n++
	}
}

func TestWithNoFolderItKeepsToABoundAndSaysWhy(t *testing.T) {
	t.Parallel()
	blocked := filepath.Join(t.TempDir(), "a-file")
	must(t, os.WriteFile(blocked, nil, 0o600))
	kept, err := fill(t, on(openStore([]string{filepath.Join(blocked, "spool")}, 0)), 1<<20)
	if kept != memoryBound>>20-1 || err == nil || !strings.Contains(err.Error(), "only 64 MiB") ||
		!strings.Contains(err.Error(), "a-file") {
		t.Errorf("kept %d: %v", kept, err)
	}
}

func TestADiskWithNothingBeyondTheReserveIsNotUsed(t *testing.T) {
	t.Parallel()
	if s := openStore([]string{t.TempDir()}, math.MaxInt64/2); s.file != nil || s.noDisk == nil {
		t.Errorf("it opened %s", s.folder)
	}
}

func TestItStopsShortOfFillingTheDisk(t *testing.T) {
	t.Parallel()
	s, _ := onDisk(t)
	s.store.floor = 30 << 20
	s.store.free = func() (int64, error) { return 50<<20 - s.store.written, nil }
	if kept, err := fill(t, s, 1<<20); kept != 19 || err == nil ||
		!strings.Contains(err.Error(), "left for the broker") {
		t.Errorf("kept %d: %v", kept, err)
	}
}

// smallDisk fails in the middle of a write, as a disk that fills does.
type smallDisk struct {
	file
	size int64
}

func (d smallDisk) WriteAt(p []byte, at int64) (int, error) {
	n, err := d.file.WriteAt(p[:min(int64(len(p)), d.size-at)], at)
	if err == nil && n < len(p) {
		err = &os.PathError{Op: "write", Path: "spool", Err: syscall.ENOSPC}
	}
	return n, err
}

func TestADiskThatFillsLosesNoEarlierLetter(t *testing.T) {
	t.Parallel()
	s, _ := onDisk(t)
	s.store.file = smallDisk{s.store.file, 400_000}
	if kept, err := fill(t, s, 10_000); kept < 40 || !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("kept %d: %v", kept, err)
	}
}

func TestReadingEndsWithItsContextOrItsSpool(t *testing.T) {
	t.Parallel()
	s, _ := onDisk(t)
	ref, err := s.Add(numbered(1, 1))
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var errs []error
	for _, err := range s.Letters(ctx, []Ref{ref, ref, ref}) {
		errs = append(errs, err)
		cancel()
	}
	if len(errs) != 2 || errs[0] != nil || !errors.Is(errs[1], context.Canceled) {
		t.Errorf("got %v", errs)
	}
	s.Close()
	if _, err := s.Letter(ref); !errors.Is(err, os.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestAHeadThatIsCutShortIsAnError(t *testing.T) {
	t.Parallel()
	c := frameworktest.Cases()[0]
	whole := appendHead(nil, 0, parser.Parse(c.Queue, message.Message{Publishing: c.Parked}))
	for length := range whole {
		if _, err := decodeHead(whole[:length]); err == nil {
			t.Fatalf("%d of %d bytes passed for a head", length, len(whole))
		}
	}
}
