package hold

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

func field(kind byte, content []byte) []byte {
	return slices.Concat([]byte{1, 'k', kind}, binary.BigEndian.AppendUint32(nil, uint32(len(content))), content)
}

const afterTable = "\x02\xce" // the delivery mode, and the frame's end

// frameOf is a header frame with a content type, a table of these fields, and a delivery mode.
func frameOf(fields []byte) []byte {
	frame := slices.Concat(make([]byte, propertiesStart-2), []byte{0xb0, 0, 1, 'x'}, field('F', fields)[3:],
		[]byte(afterTable))
	frame[0] = headerFrame
	binary.BigEndian.PutUint32(frame[3:], uint32(len(frame)-frameStart-1))
	return frame
}

func nested(depth int) (fields []byte) {
	for range depth {
		fields = field('F', fields)
	}
	return fields
}

func TestATableThatTheClientCannotDecodeIsReplacedByItsFault(t *testing.T) {
	for _, c := range []struct {
		fields []byte
		fault  string
	}{
		{nested(32), ""},
		{nested(33), "nested more than 32 deep"},
		{field('A', bytes.Repeat([]byte{'V'}, 8192)), ""},
		{field('A', bytes.Repeat([]byte{'V'}, 8193)), "more than 8,192 entries"},
		{[]byte("\x01kl12345678"), ""},
		{[]byte("\x01kL12345678"), "integer type 'L'"},
		{[]byte("\x01kl1234"), "malformed"},
		{field('S', make([]byte, largestFrame)), "the most that can be read is 16 MiB"},
	} {
		frame := frameOf(c.fields)
		got := replaceUnreadableHeaders(frame)
		if fault := headerFault(frame); !strings.Contains(fault, c.fault) || (fault == "") != (c.fault == "") {
			t.Errorf("the fault is %q, want %q", fault, c.fault)
		}
		if bytes.Equal(got, frame) != (c.fault == "") || headerFault(got) != "" || frameSize(got) != len(got) ||
			!bytes.HasSuffix(got, []byte(afterTable)) {
			t.Errorf("for %q the client gets %.200q", c.fault, got)
		}
	}
}

func FuzzAnyFrameBecomesReadable(f *testing.F) {
	f.Add(frameOf(nested(40)))
	f.Add(frameOf(field('S', []byte("text"))))
	f.Add(frameOf(nil)[:propertiesStart+1])
	f.Fuzz(func(t *testing.T, frame []byte) {
		if fault := headerFault(replaceUnreadableHeaders(frame)); fault != "" {
			t.Errorf("it still has a fault: %s", fault)
		}
	})
}
