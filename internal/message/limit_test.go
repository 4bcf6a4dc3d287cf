package message

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestOnlyAMessageThatIsTooLongIsRefusedAndNotALongFile(t *testing.T) {
	const most = 20_000
	short, long := `{"a":["\\","\"}]{"],"b":{}}`, `{"a":"`+strings.Repeat("x", most)+`"}`
	many := strings.Repeat(short+",", most)
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(short + "\n" + long)
	for _, c := range []struct{ name, text, refusal string }{
		{"lines", strings.Repeat(short+"\r\n", most), ""},
		{"a list on one line", "[" + many + short + "]", ""},
		{"just within the limit", short + `{"a":"` + strings.Repeat("x", most-8) + `"}`, ""},
		{"not JSON, which the decoder words better", strings.Repeat("x", 2*most), ""},
		{"one byte over", short + `{"a":"` + strings.Repeat("x", most-7) + `"}`, "line 1: "},
		{"a long body", short + "\n\n" + long + "\n" + short, "line 3: "},
		{"escapes", "[" + short + ",\n" + `{"a":"` + strings.Repeat(`\"}`, most) + `"}]`, "line 2: "},
		{"a list in a list", "[[" + many + short + "]]", "line 1: "},
		{"blanks", strings.Repeat(" ", 2*most), "line 1: "},
		{"UTF-16", utf16, "line 2: "},
	} {
		err := checkRecordSizes(strings.NewReader(c.text), most)
		if (err != nil) != (c.refusal != "") || err != nil && !strings.HasPrefix(err.Error(), c.refusal) {
			t.Errorf("%s: %v, want %q", c.name, err, c.refusal)
		}
	}
}

func TestAMessagePastALimitIsRefusedWithoutBeingHeld(t *testing.T) {
	for _, c := range []struct {
		file, open string
		size       int64
		refusal    string
	}{
		{"big.jsonl", "big.jsonl", maxRecord + 1, "line 1: one message takes more than 768 MiB"},
		{"msg-0000", ".", maxBody + 1, "msg-0000 is larger than 512 MiB"},
		{"rabtap-1.json", ".", maxRecord + 1, "rabtap-1.json is larger than 768 MiB"},
	} {
		dir := folderOf(t, map[string]string{c.file: `{"version":1,"body":"`})
		must(t, os.Truncate(filepath.Join(dir, c.file), c.size)) // The file is sparse, and takes no room.
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := readPath(t, filepath.Join(dir, c.open))
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s gave %v", c.file, err)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 8<<20 {
			t.Errorf("refusing %s allocated %d bytes", c.file, allocated)
		}
	}
}
