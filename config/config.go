// Package config works out which broker is meant and how to log in to it: from
// flags, BOLTHOLE_* variables, a named context, and what other RabbitMQ software
// has left in the environment. It never prints and never connects.
package config

import (
	"cmp"
	"crypto/tls"
	"os"
	"path/filepath"
	"time"
)

// Settings are the outcome of Resolve. No exported field holds a secret.
type Settings struct {
	Context string // the context in use, or ""
	Colour  string // a colour's name, "#rrggbb" or ""

	AMQP []string // amqp[s]://host:port of each node
	// API holds http[s]://host:port[/prefix] of each node. "/api/" comes next,
	// unless the address ends in a slash. It is empty if there is nothing to guess from.
	API                     []string
	AMQPGuessed, APIGuessed bool // derived from the other one
	Vhost                   string

	User, APIUser string // empty where a token or a certificate names the user
	External      bool   // log in to AMQP with the client certificate

	ReadOnly    bool
	Timeout     time.Duration
	Conventions []Convention
	Schemas     []Schema
	Redact      []string // fields whose values are hidden from people
	Ignore      []Ignore

	Values   []Value  // every setting in effect, with secrets hidden
	Notes    []string // every source and setting that was left out, and why
	Warnings []string // those of the Notes that may explain a failure to connect
	Flags    []string // the flags that lead to this broker again, without secrets

	values map[string]Value
}

// Value is one setting and where it came from.
type Value struct {
	Key    string `json:"key"`
	Text   string `json:"value"`
	Source string `json:"source"`
}

// Convention names the headers, or with "json." the body fields, in which an
// in-house retry loop records a failure.
type Convention struct {
	Name, Origin, Error, ErrorType, Stack, Retries string
}

// Credentials are what Settings.Credentials read. With a Token there are no passwords.
type Credentials struct {
	Password, APIPassword, Token string
	TLS                          *tls.Config
}

// Resolve merges the sources. flags holds the settings given on the command
// line, under their keys in the config file, and the context's name as "context".
func Resolve(flags map[string]string) (*Settings, error) { return thisMachine.resolve(flags) }

// Contexts returns the names in the config file, and the one used by default.
func Contexts() (names []string, current string, err error) {
	f, err := thisMachine.loadFile()
	if err != nil {
		return nil, "", err
	}
	return f.names(), f.current, nil
}

// Add saves a new context and returns the config file's path. The first one becomes the default.
func Add(name string, settings map[string]string) (path string, err error) {
	return thisMachine.add(name, settings)
}

// Use makes a context the default.
func Use(name string) error { return thisMachine.use(name) }

// machine is where the files of other software are looked for.
type machine struct {
	root string // put before well-known absolute paths, so that a test can shape a folder like a pod
}

var thisMachine machine

func home() string {
	return cmp.Or(os.Getenv("HOME"), os.Getenv("USERPROFILE"))
}

// filePath is where the config file belongs, or "" for a user without a home.
// It is the same on every system, as for other command-line tools.
func (m machine) filePath() string {
	switch {
	case os.Getenv("BOLTHOLE_CONFIG") != "":
		return os.Getenv("BOLTHOLE_CONFIG")
	case os.Getenv("XDG_CONFIG_HOME") != "":
		return filepath.Join(os.Getenv("XDG_CONFIG_HOME"), "bolthole", "config.yaml")
	case home() != "":
		return filepath.Join(home(), ".config", "bolthole", "config.yaml")
	}
	return ""
}
