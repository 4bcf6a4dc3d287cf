package hold

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/bolthole-dev/bolthole/internal/human"
)

const (
	methodFrame = 1
	headerFrame = 2
	frameStart  = 7 // type, channel and size
	// propertiesStart is where the properties of a header frame begin, after class, weight, body size and flags.
	propertiesStart = frameStart + 14

	// The AMQP client decodes no more than this.
	deepestTable = 32
	longestTable = 8192
)

// unreadableHeader tells the Hold why readSocket replaced a message's headers. Its name is random, so that no publisher
// can set it.
var unreadableHeader = "x-bolthole-unreadable-" + rand.Text()

const malformed = "its headers are malformed"

func frameSize(start []byte) int { return frameStart + int(binary.BigEndian.Uint32(start[3:])) + 1 }

// headerTable finds the table in a header frame, with its length. Both results are 0 if there is none.
func headerTable(frame []byte) (from, to int) {
	const contentType, contentEncoding, headers = 0x80, 0x40, 0x20
	if len(frame) <= propertiesStart || frame[propertiesStart-2]&headers == 0 {
		return 0, 0
	}
	from = propertiesStart
	for _, flag := range []byte{contentType, contentEncoding} {
		if frame[propertiesStart-2]&flag != 0 && from < len(frame) {
			from += 1 + int(frame[from])
		}
	}
	if _, rest, ok := cutSized(frame[min(from, len(frame)):]); ok {
		return from, len(frame) - len(rest)
	}
	return 0, 0
}

// headerFault says why the AMQP client could not decode a header frame, or returns "".
func headerFault(frame []byte) string {
	from, to := headerTable(frame)
	switch {
	case to == 0:
		return ""
	case len(frame) > largestFrame:
		return fmt.Sprintf("its headers take %s, and the most that can be read is %s",
			human.Bytes(to-from), human.Bytes(largestFrame))
	}
	return fieldsFault(frame[from+4:to], true, 0)
}

// replaceUnreadableHeaders returns a header frame that the AMQP client can decode. If the frame's own table cannot
// be decoded, it is replaced by one that holds only unreadableHeader, with the reason.
func replaceUnreadableHeaders(frame []byte) []byte {
	fault := headerFault(frame)
	if fault == "" {
		return frame
	}
	sized := func(content []byte) []byte {
		return append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), content...)
	}
	field := slices.Concat([]byte{byte(len(unreadableHeader))}, []byte(unreadableHeader+"S"), sized([]byte(fault)))
	from, to := headerTable(frame)
	out := slices.Concat(frame[:from], sized(field), frame[to:])
	binary.BigEndian.PutUint32(out[3:], uint32(len(out)-frameStart-1))
	return out
}

// fixedSizes gives, for each type of field that has a fixed size, that size plus one for its type.
var fixedSizes = [256]int{
	'V': 1, 't': 2, 'b': 2, 'B': 2, 's': 3, 'u': 3, 'I': 5, 'i': 5, 'f': 5, 'D': 6, 'l': 9, 'd': 9, 'T': 9,
}

// fieldsFault walks the content of a table, whose fields are named, or of an array.
func fieldsFault(fields []byte, named bool, depth int) string {
	if depth > deepestTable {
		return fmt.Sprintf("its header tables are nested more than %d deep", deepestTable)
	}
	for count := 1; len(fields) > 0; count++ {
		if count > longestTable {
			return fmt.Sprintf("a table or an array in its headers has more than %s entries", human.Count(longestTable))
		}
		if named {
			fields = fields[min(1+int(fields[0]), len(fields)):]
		}
		if len(fields) == 0 || len(fields) < fixedSizes[fields[0]] {
			return malformed
		}
		switch kind := fields[0]; {
		case fixedSizes[kind] > 0:
			fields = fields[fixedSizes[kind]:]
		case kind == 'S' || kind == 'x' || kind == 'A' || kind == 'F':
			content, rest, ok := cutSized(fields[1:])
			if !ok {
				return malformed
			}
			if kind == 'A' || kind == 'F' {
				if fault := fieldsFault(content, kind == 'F', depth+1); fault != "" {
					return fault
				}
			}
			fields = rest
		case kind == 'L':
			return "a header has the 64-bit integer type 'L', which some Python clients write and RabbitMQ converts " +
				"from 3.13"
		default:
			return fmt.Sprintf("a header has the unknown type %q", kind)
		}
	}
	return ""
}

// cutSized splits off content that follows its 32-bit length.
func cutSized(data []byte) (content, rest []byte, ok bool) {
	if len(data) < 4 || uint64(binary.BigEndian.Uint32(data)) > uint64(len(data)-4) {
		return nil, nil, false
	}
	end := 4 + int(binary.BigEndian.Uint32(data))
	return data[4:end], data[end:], true
}
