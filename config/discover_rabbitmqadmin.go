package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"gopkg.in/ini.v1"
)

// rabbitmqadmin reads the node that rabbitmqadmin would use. As in that tool, the
// variables override the file, but not so as to carry a password to another host.
func (m machine) rabbitmqadmin() (*layer, error) {
	path := filepath.Join(home(), ".rabbitmqadmin.conf")
	if home() == "" || !exists(path) {
		path = m.root + "/var/lib/rabbitmq/.rabbitmqadmin.conf" // kubectl exec may set no HOME
	}
	path = cmp.Or(os.Getenv("RABBITMQADMIN_CONFIG_FILE_PATH"), path)
	alias := cmp.Or(os.Getenv("RABBITMQADMIN_NODE_ALIAS"), "default")
	node, err := readAdminFile(path, alias)
	if err != nil {
		return nil, err
	}
	l := variables("rabbitmqadmin's settings",
		"user", "RABBITMQADMIN_USERNAME", "password", "RABBITMQADMIN_PASSWORD", "vhost", "RABBITMQADMIN_TARGET_VHOST")
	if node != nil && len(node) == 0 {
		l.note("Passed over: %s has no settings under a [%s] line.", path, alias)
	}
	host, port := os.Getenv("RABBITMQADMIN_TARGET_HOST"), os.Getenv("RABBITMQADMIN_TARGET_PORT")
	source := path
	switch {
	case host != "":
		source = "RABBITMQADMIN_TARGET_HOST"
		if host != node["hostname"] && len(node) > 0 {
			l.note("Passed over: %s is not about the host in %s.", path, source)
			node = nil
		}
	case port != "":
		source = "RABBITMQADMIN_TARGET_PORT"
	}
	if user := l.values["user"].Text; user == "" || user == node["username"] {
		l.set("user", node["username"], path)
		l.set("password", node["password"], path)
	}
	l.set("vhost", cmp.Or(node["virtual_host"], node["vhost"]), path)
	l.set("ca_file", cmp.Or(node["ca_certificate_bundle_path"], node["ssl_ca_cert_file"]), path)
	l.set("cert_file", cmp.Or(node["client_certificate_file_path"], node["ssl_cert_file"]), path)
	l.set("key_file", cmp.Or(node["client_private_key_file_path"], node["ssl_key_file"]), path)

	secure, _ := strconv.ParseBool(cmp.Or(node["tls"], node["ssl"]))
	base := strings.TrimRight(node["base_uri"], "/")
	if base == "" || source != path {
		host, port = cmp.Or(host, node["hostname"]), cmp.Or(port, node["port"])
		if host == "" && port == "" && node["path_prefix"] == "" && !secure {
			return l, nil
		}
		base = address("http", cmp.Or(host, "localhost"), cmp.Or(port, "15672"))
		if secure {
			base = address("https", cmp.Or(host, "localhost"), cmp.Or(port, "15671"))
		}
	}
	if prefix := strings.Trim(node["path_prefix"], "/"); prefix != "" {
		base, l.apiIsRoot = base+"/"+prefix, node[isTOML] != ""
	}
	l.set("api", base, source)
	return l, nil
}

// isTOML marks a file of version 2, whose path_prefix replaces /api. Version 1 adds /api to it.
const isTOML = "\x00toml"

// readAdminFile returns the keys under [alias], or nil if this user has no such file.
func readAdminFile(path, alias string) (map[string]string, error) {
	text, err := readText(path)
	if err != nil {
		return nil, nil //nolint:nilerr // missing, or the broker's own and closed to us
	}
	// Version 1 and the Cluster Operator write INI, which is seldom valid TOML.
	// Where it is, a password of digits would be read as a number.
	var doc map[string]any
	err = toml.Unmarshal(markInvalidUTF8(text), &doc)
	if table, _ := doc[alias].(map[string]any); err == nil && len(table) > 0 {
		if _, quoted := cmp.Or[any](table["password"], "").(string); quoted {
			node := map[string]string{isTOML: "true"}
			for key, value := range table {
				node[key] = fmt.Sprint(value)
			}
			return node, nil
		}
	}
	file, err := ini.LoadSources(ini.LoadOptions{
		IgnoreInlineComment: true, IgnoreContinuation: true, InsensitiveKeys: true,
	}, text)
	if err != nil { // its text quotes the line
		return nil, fmt.Errorf("%s is neither TOML nor INI\n  Fix it, or name the broker with --url", path)
	}
	return file.Section(alias).KeysHash(), nil
}
