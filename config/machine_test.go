package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

type table = map[string]string

// The config file of a test machine, under its root.
const configFile = "home/.config/bolthole/config.yaml"

// newMachine shapes a machine from variables and files. In both, ROOT stands for its root folder.
func newMachine(t *testing.T, env, files table) machine {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "ROOT", root)), 0o600))
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); readByResolve.MatchString(name) {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", root+"/home")
	for name, value := range env {
		t.Setenv(name, strings.ReplaceAll(value, "ROOT", root))
	}
	return machine{root: root}
}

var readByResolve = regexp.MustCompile(`BOLTHOLE|RABBITMQ|RABTAP|BITNAMI|AMQP|XDG_CONFIG|SERVICE_BINDING|USERPROFILE|^MQ$`)

// situation is a machine, a command line, and what must come of them.
type situation struct {
	env, files, flags table

	want  table    // settings in effect, secrets included; "" for one that must be absent
	from  table    // their sources
	note  string   // part of a note
	quiet bool     // there must be no note
	fails []string // parts of the error
}

// leak is in every secret of these tests, and must be in nothing that is shown.
const leak = "s3cr3t"

func checkAll(t *testing.T, situations map[string]situation) {
	for name, s := range situations {
		t.Run(name, s.check)
	}
}

func (c situation) check(t *testing.T) {
	m := newMachine(t, c.env, c.files)
	s, err := m.resolve(c.flags)
	var secrets Credentials
	if err == nil && !strings.Contains(s.values["ca_file"].Text+s.values["cert_file"].Text, "absent") {
		secrets, err = s.Credentials(t.Context())
	}
	if c.fails != nil {
		requireError(t, err, c.fails...)
		return
	}
	must(t, err)

	got, sources := table{}, table{}
	shown := strings.Join(append(s.Notes, s.Flags...), " ")
	for _, v := range s.Values {
		got[v.Key], sources[v.Key] = v.Text, v.Source
		shown += " " + v.Text + " " + v.Source
	}
	got["user"], got["api_user"], got["flags"] = s.User, s.APIUser, strings.Join(s.Flags, " ")
	got["password"], got["api_password"], got["token"] = secrets.Password, secrets.APIPassword, secrets.Token
	compare := func(what string, got, want table) {
		for key, text := range want {
			text = strings.ReplaceAll(text, "ROOT", m.root)
			if got[key] != text {
				t.Errorf("%s %s = %q, want %q", what, key, got[key], text)
			}
		}
	}
	compare("setting", got, c.want)
	compare("source of", sources, c.from)
	if notes := strings.Join(s.Notes, "\n"); !strings.Contains(notes, c.note) {
		t.Errorf("notes %q lack %q", notes, c.note)
	}
	if c.quiet && len(s.Notes) > 0 {
		t.Errorf("there are notes: %q", s.Notes)
	}
	if strings.Contains(shown, leak) {
		t.Errorf("a secret is shown: %s", shown)
	}
}

func requireError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
	if strings.Contains(err.Error(), leak) {
		t.Errorf("the error shows a secret: %v", err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
