package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var defaultPorts = map[string]string{"amqp": "5672", "amqps": "5671", "http": "80", "https": "443"}

// urlQuery maps RabbitMQ's URI query parameters to keys.
var urlQuery = map[string]string{
	"cacertfile": "ca_file", "certfile": "cert_file", "keyfile": "key_file",
	"server_name_indication": "server_name", "auth_mechanism": "auth",
}

func (l *layer) parseAMQP() ([]*url.URL, error) {
	v := l.values["url"]
	urls, err := parseURLs(v.Text, "amqp")
	if err != nil {
		return nil, fmt.Errorf("%s is not an AMQP URL: %w\n  The form is amqp[s]://USER:PASSWORD@HOST:5672/VHOST; "+
			"the management address goes in --api", v.Source, err)
	}
	for _, u := range urls {
		l.takeUserinfo(u, "user", "password", v.Source)
		if u.Path != "" {
			// By the specification amqp://host/ is the vhost "", which nobody means.
			l.set("vhost", cmp.Or(u.Path[1:], "/"), v.Source)
		}
		l.takeQuery(u.Query(), v.Source)
		*u = url.URL{Scheme: u.Scheme, Host: u.Host}
	}
	return urls, nil
}

func (l *layer) parseAPI() ([]*url.URL, error) {
	v := l.values["api"]
	urls, err := parseURLs(v.Text, "http")
	if err != nil {
		return nil, fmt.Errorf("%s is not a management API URL: %w\n  The form is http[s]://HOST:15672[/PREFIX]; the "+
			"AMQP address goes in --url", v.Source, err)
	}
	for _, u := range urls {
		l.takeUserinfo(u, "api_user", "api_password", v.Source)
		// People paste the address of the API, or of the web UI with its #fragment.
		path, endsInAPI := strings.CutSuffix(strings.TrimRight(u.Path, "/"), "/api")
		if l.apiIsRoot && !endsInAPI {
			path += "/"
		}
		*u = url.URL{Scheme: u.Scheme, Host: u.Host, Path: path}
	}
	return urls, nil
}

// takeUserinfo takes a URL's password only for the URL's own user.
func (l *layer) takeUserinfo(u *url.URL, userKey, passwordKey, source string) {
	l.set(userKey, u.User.Username(), source)
	password, _ := u.User.Password()
	if l.values[userKey].Text == u.User.Username() && !l.has(secretForms(passwordKey)...) {
		l.set(passwordKey, password, source)
	} else if password != "" {
		l.outranked = append(l.outranked, Value{passwordKey, password, source})
	}
}

func (l *layer) takeQuery(query url.Values, source string) {
	for _, parameter := range slices.Sorted(maps.Keys(query)) {
		switch key, text := urlQuery[parameter], query.Get(parameter); {
		case key == "":
			l.note("Not using the URL parameter %q from %s: bolthole has no such setting.", parameter, source)
		case text != "amqplain": // AMQPLAIN takes the same password as PLAIN, which is the default
			l.set(key, text, source)
		}
	}
}

var nextURL = regexp.MustCompile(`(?i)[,;\s]+((?:amqp|http)s?://)`)

// parseURLs reads one URL for each node, and fills in their ports. Its errors
// quote nothing: in a malformed URL any part could be the password.
func parseURLs(list, scheme string) ([]*url.URL, error) {
	if list == "" {
		return nil, nil
	}
	var urls []*url.URL
	for text := range strings.SplitSeq(nextURL.ReplaceAllString(strings.TrimSpace(list), "\x00$1"), "\x00") {
		given, rest, ok := strings.Cut(text, "://")
		if !ok || strings.TrimSuffix(strings.ToLower(given), "s") != scheme {
			return nil, fmt.Errorf("it must start with %s:// or %[1]ss://", scheme)
		}
		authority := rest[:strings.IndexAny(rest+"/", "/?#")]
		if strings.Contains(rest[len(authority):], "@") {
			return nil, errors.New("write / ? # in a password as %2F %3F %23, and @ in a vhost as %40")
		}
		if strings.Contains(authority[strings.LastIndex(authority, "@")+1:], ",") {
			return nil, errors.New("give each node as a whole URL, with commas between")
		}
		u, err := url.Parse(text)
		if err != nil {
			return nil, errors.New("the port must be a number, and spaces or % in a password must be percent-encoded")
		}
		port := cmp.Or(u.Port(), defaultPorts[u.Scheme])
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return nil, errors.New("the port must be from 1 to 65535")
		}
		if u.Hostname() == "" {
			return nil, errors.New("it names no host")
		}
		u.Host = net.JoinHostPort(u.Hostname(), port)
		urls = append(urls, u)
	}
	return urls, nil
}

// withoutPasswords returns a valid list of URLs as it may be shown.
func withoutPasswords(list, scheme string) string {
	urls, _ := parseURLs(list, scheme)
	for _, u := range urls {
		if u.User != nil {
			u.User = url.User(u.User.Username())
		}
		query := u.Query()
		for parameter := range query {
			if urlQuery[parameter] == "" { // such as the password of a TLS key
				query.Del(parameter)
			}
		}
		u.RawQuery, u.Fragment = query.Encode(), ""
	}
	return strings.Join(texts(urls), ",")
}

func texts(urls []*url.URL) []string {
	var out []string
	for _, u := range urls {
		out = append(out, u.String())
	}
	return out
}

// hostOf gives every name of this machine's loopback one spelling.
func hostOf(u *url.URL) string {
	if net.ParseIP(u.Hostname()).IsLoopback() {
		return "localhost"
	}
	return strings.ToLower(u.Hostname())
}

func hostsOf(urls []*url.URL) []string {
	var hosts []string
	for _, u := range urls {
		hosts = append(hosts, hostOf(u))
	}
	return hosts
}

func address(scheme, host, port string) string {
	return (&url.URL{Scheme: scheme, Host: net.JoinHostPort(host, port)}).String()
}

// guessAPI gives the usual management addresses of AMQP nodes. Those of amqps://
// nodes are https://, since the password goes there too.
func guessAPI(nodes []*url.URL) (addresses []string) {
	for _, u := range nodes {
		host, name := u.Hostname(), hostOf(u)
		scheme := strings.Replace(u.Scheme, "amqp", "http", 1)
		switch {
		case strings.HasSuffix(name, ".cloudamqp.com"):
			addresses = append(addresses, address("https", host, "443"))
		case strings.Contains(name, ".mq.") &&
			(strings.HasSuffix(name, ".amazonaws.com") || strings.HasSuffix(name, ".on.aws")):
			addresses = append(addresses, address("https", host, "443"), address("https", host, "15671"))
		case name == "localhost":
			// Beside a tunnel or a container on another port, 15672 is another broker's.
			if port := u.Port(); len(port) == 4 && strings.HasPrefix(port, "56") {
				addresses = append(addresses, address(scheme, host, "1"+port))
			}
		case scheme == "https":
			addresses = append(addresses, address(scheme, host, "15671"))
		default:
			addresses = append(addresses, address(scheme, host, "15672"))
		}
	}
	return slices.Compact(addresses)
}

// guessAMQP gives the usual AMQP addresses of management nodes.
func guessAMQP(nodes []*url.URL) (addresses []string) {
	for _, u := range nodes {
		scheme := strings.Replace(u.Scheme, "http", "amqp", 1)
		addresses = append(addresses, address(scheme, u.Hostname(), defaultPorts[scheme]))
	}
	return slices.Compact(addresses)
}
