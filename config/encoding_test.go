package config

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func inWindows1252(t *testing.T, text string) string {
	encoded, err := charmap.Windows1252.NewEncoder().String(text)
	must(t, err)
	return encoded
}

func TestAnotherEncodingIsHarmlessInACommentAndNamedInAValue(t *testing.T) {
	saved := func(text string) table { return table{configFile: inWindows1252(t, text)} }
	const head = "current: c\ncontexts:\n  - name: c\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(head)
	must(t, err)
	checkAll(t, map[string]situation{
		"a comment": {
			files: saved("# Zoë’s brokers\n" + head + "    url: amqp://mq/shop # café\n"),
			want:  table{"url": "amqp://mq:5672", "vhost": "shop"}, quiet: true,
		},
		"a vhost":        {files: saved(head + "    vhost: café"), fails: []string{configFile, "vhost has", "UTF-8"}},
		"a password":     {files: saved(head + "    password: s3cr3té"), fails: []string{"password has", "UTF-8"}},
		"a list of URLs": {files: saved(head + "    url: [amqp://mq/café]"), fails: []string{"url has", "UTF-8"}},
		"a name":         {files: saved("contexts: [{name: café}]"), fails: []string{"name has", "UTF-8"}},

		"UTF-16 without its mark": {files: table{configFile: wide}, fails: []string{"UTF-16", "UTF-8"}},
		"rabbitmqadmin's comment": {
			files: table{"home/.rabbitmqadmin.conf": inWindows1252(t, "[default]\nhostname = 'mq' # café\n")},
			want:  table{"api": "http://mq:15672"},
		},
		"the broker's comment": {
			files: rabbitmqConf(inWindows1252(t, "listeners.tcp.1 = 5673 # café\n")),
			want:  table{"url": "amqp://localhost:5673"},
		},
	})
}

func TestAnEditDoesNotGarbleACommentInAnotherEncoding(t *testing.T) {
	text := inWindows1252(t, strings.Replace(commented, "café", "shop", 1))
	m := newMachine(t, nil, table{configFile: text})
	requireError(t, m.use("prod"), "UTF-8")
	if got := contents(t, m.filePath()); got != text {
		t.Errorf("the file became:\n%s", got)
	}
}
