package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/viper"
)

// nodeConfig is what the files of a broker on this machine say, read as the broker reads them.
type nodeConfig struct {
	dir       string
	envPath   string
	env       *viper.Viper     // rabbitmq-env.conf
	values    map[string]Value // rabbitmq.conf and conf.d, with each $(NAME) still in place
	filesRead []string
	notes     []string // about the files that could not be read
	unknown   error    // why get could not work out a value
}

// readNodeConfig merges the broker's files in the broker's order.
func (m machine) readNodeConfig() *nodeConfig {
	c := &nodeConfig{dir: m.root + "/etc/rabbitmq", env: viper.New(), values: map[string]Value{}}
	if bitnami := m.root + "/opt/bitnami/rabbitmq/etc/rabbitmq"; exists(bitnami) {
		c.dir = bitnami
	}
	c.envPath = cmp.Or(os.Getenv("RABBITMQ_CONF_ENV_FILE"), c.dir+"/rabbitmq-env.conf")
	c.env.SetConfigType("env")
	if c.env.ReadConfig(bytes.NewReader(c.contents(c.envPath))) != nil {
		c.passOver("%s has more shell code than NAME=VALUE lines", c.envPath)
	}

	// The main file may be named with or without its extension.
	main := cmp.Or(c.variable("CONFIG_FILE").Text, c.dir+"/rabbitmq")
	if info, err := os.Stat(main); err == nil && info.Mode().IsRegular() {
		c.readFile(main)
	} else {
		c.readFile(main + ".conf")
	}
	more := cmp.Or(c.variable("CONFIG_FILES").Text, c.dir+"/conf.d/*.conf")
	if info, err := os.Stat(more); err == nil && info.IsDir() {
		more = filepath.Join(more, "*")
	}
	c.readFiles(more)

	for _, path := range []string{strings.TrimSuffix(main, ".config") + ".config", c.dir + "/advanced.config"} {
		if erlangSetting.Match(c.contents(path)) {
			c.passOver("%s sets a listener or the default user in Erlang terms, which bolthole does not read", path)
		}
	}
	return c
}

// variable returns one of the broker's variables, which in its file may lack the prefix RABBITMQ_.
func (c *nodeConfig) variable(name string) Value {
	prefixed := "RABBITMQ_" + name
	if text := os.Getenv(prefixed); text != "" {
		return Value{name, text, prefixed}
	}
	if text := cmp.Or(c.env.GetString(prefixed), c.env.GetString(name)); text != "" {
		return Value{name, text, c.envPath}
	}
	return Value{}
}

func (c *nodeConfig) passOver(format string, args ...any) {
	c.notes = append(c.notes, "Passed over: "+fmt.Sprintf(format, args...)+".")
}

// contents returns nothing for a file that is missing or closed to this user.
func (c *nodeConfig) contents(path string) []byte {
	text, err := readText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.passOver("%v", err)
	}
	return text
}

// The format only resembles INI: # starts a comment anywhere outside single
// quotes, and double quotes and semicolons are part of the value.
var (
	settingLine   = regexp.MustCompile(`^\s*([\w.\\-]+)\s*=\s*(?:'([^']*)'|([^#]*?))\s*(?:#.*)?$`)
	includeLine   = regexp.MustCompile(`^\s*include\s+([^\s#]+)`)
	reference     = regexp.MustCompile(`\$\([^)]*\)`)
	erlangSetting = regexp.MustCompile(`(?m)^[^%\n]*\{\s*(tcp_listeners|listener|tcp_config|default_user)\s*,`)
)

func (c *nodeConfig) readFiles(pattern string) {
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		c.readFile(path)
	}
}

func (c *nodeConfig) readFile(path string) {
	if slices.Contains(c.filesRead, path) { // a file may include itself
		return
	}
	c.filesRead = append(c.filesRead, path)
	for line := range strings.Lines(string(c.contents(path))) {
		line = strings.TrimSpace(line)
		if match := settingLine.FindStringSubmatch(line); match != nil {
			c.values[match[1]] = Value{match[1], match[2] + match[3], path}
		} else if match := includeLine.FindStringSubmatch(line); match != nil {
			c.readFiles(beside(path, match[1]))
		}
	}
}

// beside returns where a name leads that is written in the file at path.
func beside(path, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(path), name)
}

// get is expand for callers that check c.unknown once, at the end.
func (c *nodeConfig) get(key string) Value {
	v, err := c.expand(key)
	c.unknown = cmp.Or(c.unknown, err)
	return v
}

// expand returns a value with each $(other.key), $(VARIABLE) and $(<file) filled in.
func (c *nodeConfig) expand(key string, referrers ...string) (v Value, failed error) {
	v = c.values[key]
	v.Text = reference.ReplaceAllStringFunc(v.Text, func(written string) string {
		name := strings.TrimSpace(written[2 : len(written)-1])
		text, err := os.Getenv(name), error(nil)
		if file, ok := strings.CutPrefix(name, "<"); ok {
			text, err = readLine(beside(v.Source, strings.TrimSpace(file)))
		} else if _, ok := c.values[name]; ok && !slices.Contains(referrers, name) {
			var other Value
			other, err = c.expand(name, append(referrers, key)...)
			text = other.Text
		} else if text == "" {
			err = fmt.Errorf("the variable %s is not set here", name)
		}
		if err != nil && failed == nil {
			failed = fmt.Errorf("%s in %s is unknown: %w", key, v.Source, err)
		}
		return text
	})
	return v, failed
}
