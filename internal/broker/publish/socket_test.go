package publish

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

func TestOnlyARollbackOnAClosedChannelIsDropped(t *testing.T) {
	const second, third = "\x01\x00\x02", "\x01\x00\x03"
	var sent, want strings.Builder
	socket := &writeBuffer{buffer: bufio.NewWriter(&sent)}
	for _, write := range []struct {
		frame   string
		dropped bool
	}{
		{frame: second + txSelect},
		{frame: second + txRollback},
		{frame: second + channelCloseOK},
		{frame: third + txRollback},
		{frame: second + txRollback, dropped: true},
		{frame: second + txSelect}, // The number is in use again.
		{frame: second + txRollback},
	} {
		if n, err := io.WriteString(socket, write.frame); n != len(write.frame) || err != nil {
			t.Fatalf("wrote %d bytes of %q: %v", n, write.frame, err)
		}
		if !write.dropped {
			want.WriteString(write.frame)
		}
	}
	if sent.String() != want.String() {
		t.Errorf("sent %q, want %q", &sent, &want)
	}
}
