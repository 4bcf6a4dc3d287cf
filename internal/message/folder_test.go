package message

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	dumpQueueJSON = `{"headers":null,"properties":{"message_id":"é"}}`
	rabtapJSON    = `{"MessageID":"é","Body":""}`
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestAFolderIsReadInOrderAndItsStraysAreNamed(t *testing.T) {
	records, strays, err := readPath(t, folderOf(t, map[string]string{
		"msg-10000": "c", "msg-9999": "b", "msg-0002": "a", "msg-0002.bak": "x", "older/msg-0000": "x",
		".DS_Store": "x", "._msg-0002": "x",
	}))
	var bodies string
	for _, rec := range records {
		bodies += string(rec.Body)
	}
	if err != nil || bodies != "abc" || !slices.Equal(strays, []string{"msg-0002.bak", "older"}) {
		t.Errorf("read %q, passed over %q, %v", bodies, strays, err)
	}
}

func TestAnEmptyFolderHoldsNoMessages(t *testing.T) {
	if records, _, err := readPath(t, t.TempDir()); err != nil || records != nil {
		t.Errorf("%v, %v", records, err)
	}
}

func TestEitherFileOfASavedMessageBringsTheOther(t *testing.T) {
	const body = "\ufeff{\"payload\":\"a body is never decoded\"}\r\n"
	notepad, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(dumpQueueJSON + "\r\n")
	files := map[string]string{
		"msg-0007": body, "msg-0007-headers+properties.json": notepad,
		"rabtap-1.dat": body, "rabtap-1.json": "\ufeff" + rabtapJSON,
	}
	dir := folderOf(t, files)
	for name := range files {
		records, _, err := readPath(t, filepath.Join(dir, name))
		if err != nil || len(records) != 1 || records[0].MessageId != "é" || string(records[0].Body) != body {
			t.Fatalf("%s: %+v, %v", name, records, err)
		}
		wantCaveats(t, records[0], nil)
	}
}

func TestAnExportMayHaveTheNameOfADumpsFile(t *testing.T) {
	records, _, err := readPath(t, filepath.Join(folderOf(t, map[string]string{"msg-1": versionOne}), "msg-1"))
	if err != nil || string(records[0].Body) != "héllo" {
		t.Errorf("%+v, %v", records, err)
	}
}

func TestAFaultInAFolderIsNamedWithItsFile(t *testing.T) {
	const properties = "msg-0001-headers+properties.json"
	for cause, files := range map[string]map[string]string{
		`such as "orders.jsonl"`:                  {"orders.jsonl": versionOne},
		properties + " has lost its body":         {"msg-0000": "", properties: dumpQueueJSON},
		properties + ": it is empty":              {"msg-0001": "", properties: ""},
		properties + ": line 2: the file ends":    {"msg-0001": "", properties: "\n" + dumpQueueJSON[:20]},
		properties + ": it holds more than one":   {"msg-0001": "", properties: dumpQueueJSON + dumpQueueJSON},
		`unknown field "propertys"`:               {"msg-0001": "", properties: `{"propertys":{}}`},
		`"noon" is not a valid timestamp`:         {"msg-0001": "", properties: `{"properties":{"timestamp":"noon"}}`},
		"msg-0001 is not an ordinary file":        {"msg-0001/inner": ""},
		"rabtap-2.json has lost its body":         {"rabtap-1.dat": "", "rabtap-2.json": rabtapJSON},
		"has a body, and rabtap-1.dat is another": {"rabtap-1.dat": "", "rabtap-1.json": `{"Body":"Yg=="}`},
	} {
		if _, _, err := readPath(t, folderOf(t, files)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, want %q", files, err, cause)
		}
	}
}
