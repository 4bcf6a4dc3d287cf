package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const commented = `# Zoë's brokers
version: 1
current: prod
contexts:
  # careful
  - name: prod
    url: amqps://oncall@prod/café
    password: s3cr3t
    read_only: true
    conventions:
      - {name: shop, origin: x-from, error: json.failure.text}
`

func savedForms(t *testing.T) table {
	crlf := strings.ReplaceAll(commented, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	must(t, err)
	return table{
		"clean": commented, "CRLF": crlf, "BOM": "\ufeff" + crlf, "UTF-16": wide,
		"no last newline": strings.TrimSpace(commented),
	}
}

func TestFileSavedOnWindowsReadsTheSame(t *testing.T) {
	for name, text := range savedForms(t) {
		t.Run(name, situation{files: table{configFile: text}, want: table{
			"url": "amqps://prod:5671", "vhost": "café", "password": leak, "read_only": "true",
			"convention": "name=shop origin=x-from error=json.failure.text",
		}}.check)
	}
}

func TestMistakesInTheFileAreNamed(t *testing.T) {
	situations := map[string]situation{}
	const head = "current: c\ncontexts:\n  - name: c\n"
	for text, cause := range map[string]string{
		head + "    readonly: true": `context c: unknown key "readonly"` + "\n" +
			`  Did you mean "read_only"?`,
		head + "    color: red":                        `Did you mean "colour"?`,
		head + "    tls: {ca: x}":                      "Known: name, url",
		head + "    conventions: [{orign: x}]":         `Did you mean "origin"?`,
		head + "    conventions: [{name: x}]":          "names no header or field",
		head + "    password: 0123":                    "Put its value in quotes",
		head + "    password: #s3cr3t":                 "if it starts with #",
		head + "    password: *s3cr3t":                 "not valid YAML",
		head + "\tpassword: s3cr3t":                    "line 3",
		head + "    url:\u00a0amqp://mq\n    vhost: v": "no-break spaces",
		head + "    colour: pink":                      "It takes red",
		head + "    read_only: ture":                   "true or false",
		head + "    url: amqp://a\n    url: amqp://b":  "already defined",
		head + "  - name: c":                           `two contexts are named "c"`,
		head + "  - url: amqp://ops:s3cr3t@mq":         "number 2 needs a name",
		"contexts: [{name: c, password:s3cr3t}]":       "space after its colon",
		"contexts:\n  c:\n    url: amqp://mq":          "must be a list",
		"context: c":                                   `Did you mean "contexts"?`,
		"current: gone":                                `no context "gone"`,
		"version: 2\nnovelty: 1":                       "format version 2",
		"amqp://ops:s3cr3t@mq":                         "not valid YAML",
	} {
		situations[strings.ReplaceAll(text, leak, "")] = situation{
			files: table{configFile: text}, fails: []string{configFile, cause},
		}
	}
	checkAll(t, situations)
}

func TestWhereTheFileIs(t *testing.T) {
	want := table{"context": "prod"}
	checkAll(t, map[string]situation{
		"named": {env: table{"BOLTHOLE_CONFIG": "ROOT/my.conf"}, files: table{"my.conf": commented}, want: want},
		"XDG": {
			env: table{"XDG_CONFIG_HOME": "ROOT/x"}, files: table{"x/bolthole/config.yaml": commented}, want: want,
		},
		"Windows": {
			env: table{"HOME": "", "USERPROFILE": "ROOT/home"}, files: table{configFile: commented}, want: want,
		},
		"empty": {files: table{configFile: ""}, want: table{"context": ""}},
		// A mistyped path must not send a script to whichever broker is found instead.
		"named and missing": {env: table{"BOLTHOLE_CONFIG": "ROOT/none"}, fails: []string{"BOLTHOLE_CONFIG", "none"}},
	})
}

func TestAddWritesAPrivateVersionedFile(t *testing.T) {
	m := newMachine(t, nil, nil)
	path, err := m.add("prod", table{
		"url": "amqp://ops@mq", "vhost": "007", "password_env": "MQ", "read_only": "true", "colour": "#ff0000",
	})
	must(t, err)
	const want = `version: 1
current: prod
contexts:
  - name: prod
    url: amqp://ops@mq
    vhost: "007"
    password_env: MQ
    read_only: true
    colour: '#ff0000'
`
	if got := contents(t, path); got != want {
		t.Errorf("the file is:\n%s", got)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v, %v", info.Mode(), err)
	}
}

func TestEditsKeepWhatThePersonWrote(t *testing.T) {
	want := strings.Replace(commented, "current: prod", "current: dev", 1) + "  - name: dev\n    url: amqp://dev\n"
	for name, text := range savedForms(t) {
		m := newMachine(t, nil, table{configFile: text})
		path, err := m.add("dev", table{"url": "amqp://dev"})
		must(t, err)
		must(t, m.use("dev"))
		if got := contents(t, path); got != want {
			t.Errorf("%s became:\n%s", name, got)
		}
	}
}

func TestAFailedEditChangesNothing(t *testing.T) {
	m := newMachine(t, nil, table{configFile: commented})
	add := func(name, url string) error { _, err := m.add(name, table{"url": url}); return err }
	requireError(t, add("prod", "amqp://mq"), "exists already")
	requireError(t, add("dev", "ops:s3cr3t@mq"), "not an AMQP URL")
	requireError(t, add("amqp://ops:s3cr3t@mq", "amqp://mq"), "letters, digits")
	requireError(t, m.use("dev"), `no context "dev"`)
	if got := contents(t, m.filePath()); got != commented {
		t.Errorf("the file became:\n%s", got)
	}
	requireError(t, newMachine(t, table{"HOME": ""}, nil).use("dev"), "no home folder", "BOLTHOLE_CONFIG")
	requireError(t, newMachine(t, table{"HOME": "ROOT/file"}, table{"file": ""}).use("dev"), "cannot save",
		"BOLTHOLE_CONFIG")
}

func TestEditsAtOnceThroughALinkAllLand(t *testing.T) {
	m := newMachine(t, table{"BOLTHOLE_CONFIG": "ROOT/link"}, table{"dotfiles/config": commented})
	target := filepath.Join(m.root, "dotfiles/config")
	must(t, os.Symlink(target, m.filePath()))
	var group sync.WaitGroup
	want := []string{"prod"}
	for i := range 8 {
		name := fmt.Sprint("q", i)
		want = append(want, name)
		group.Go(func() {
			if _, err := m.add(name, table{"url": "amqp://mq"}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	f, err := m.loadFile()
	must(t, err)
	if got := slices.Sorted(slices.Values(f.names())); !slices.Equal(got, want) ||
		contents(t, target) != string(f.text) {
		t.Errorf("contexts %q; the link's target holds:\n%s", got, contents(t, target))
	}
}

func contents(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}
