package cmd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/bolthole-dev/bolthole/config"
	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// connectionFlags are the global flags that say which broker to use, and how.
// Each is a config key, with hyphens for its underscores.
type connectionFlags struct{ set *pflag.FlagSet }

func (f *connectionFlags) register(global *pflag.FlagSet) {
	f.set = pflag.NewFlagSet("connection", pflag.ContinueOnError)
	f.set.String("url", "", "AMQP `URL`, or one for each node with commas between (BOLTHOLE_URL)")
	f.set.String("api", "", "management API `URL` (BOLTHOLE_API; default: guessed from --url)")
	f.set.String("vhost", "", "virtual host `NAME` (default: the URL's)")
	f.set.String("context", "", "use the saved context `NAME` (BOLTHOLE_CONTEXT)")
	f.set.String("user", "", "log in as `NAME` (default: the URL's user)")
	f.set.String("password-file", "", "read the password from `FILE` (or set BOLTHOLE_PASSWORD)")
	f.set.String("token-file", "", "read an OAuth 2 token from `FILE` (or set BOLTHOLE_TOKEN)")
	f.set.String("auth", "", "AMQP login `METHOD`: plain, or external for the client certificate")
	f.set.String("ca-file", "", "trust the CA certificates in `FILE`, not the system's")
	f.set.String("cert-file", "", "client certificate `FILE`")
	f.set.String("key-file", "", "private key `FILE` of the client certificate")
	f.set.String("server-name", "", "expect `NAME` in the broker's certificate")
	f.set.Bool("insecure", false, "do not check the broker's certificate")
	f.set.Bool("read-only", false, "never publish or remove a message, or set a policy")
	f.set.Duration("timeout", broker.DefaultTimeout, "wait at most `DURATION` for each answer from the broker")
	global.AddFlagSet(f.set)
}

// given returns the flags on the command line, by config key.
func (f *connectionFlags) given() map[string]string { return changedFlags(f.set) }

func changedFlags(set *pflag.FlagSet) map[string]string {
	values := map[string]string{}
	set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			values[strings.ReplaceAll(flag.Name, "-", "_")] = flag.Value.String()
		}
	})
	return values
}

// target is the broker that a command works on.
type target struct {
	client      *broker.Client
	context     string // the name of the context in use, or ""
	colour      string
	conventions []framework.Convention
}

// connect works out which broker is meant. It does not reach it yet.
func (a *app) connect(ctx context.Context) (target, error) {
	return newTarget(ctx, a.connection.given())
}

// connectTo switches to a context. The flags were about the broker it leaves,
// so it keeps only those that hold back: --read-only and --timeout.
func (a *app) connectTo(ctx context.Context, name string) (target, error) {
	flags := a.connection.given()
	maps.DeleteFunc(flags, func(key, value string) bool { return key != "timeout" && (key != "read_only" || value != "true") })
	flags["context"] = name
	return newTarget(ctx, flags)
}

// contextNames lists the saved contexts. A broken config file is connect's to report.
func (a *app) contextNames() []string {
	names, _, _ := config.Contexts()
	return names
}

func resolve(flags map[string]string) (*config.Settings, error) {
	// An unset variable in a script must not fall back on whichever broker is the default.
	for _, key := range []string{"url", "api", "context", "vhost"} {
		if value, given := flags[key]; given && value == "" {
			return nil, problem.New(problem.Usage, "--%s is empty", key).Then("Give it a value, or leave it out.")
		}
	}
	settings, err := config.Resolve(flags)
	if err != nil {
		return nil, problem.New(problem.Usage, "%w", err)
	}
	return settings, nil
}

func newTarget(ctx context.Context, flags map[string]string) (target, error) {
	s, err := resolve(flags)
	if err != nil {
		return target{}, err
	}
	secrets, err := s.Credentials(ctx)
	if err != nil {
		return target{}, &problem.Error{Cause: err, Next: s.Notes}
	}
	opts := broker.Options{
		AMQP: s.AMQP, API: s.API, AMQPGuessed: s.AMQPGuessed, APIGuessed: s.APIGuessed, Vhost: s.Vhost,
		User: s.User, Password: secrets.Password, APIUser: s.APIUser, APIPassword: secrets.APIPassword,
		External: s.External, Token: secrets.Token, TLS: secrets.TLS,
		ReadOnly: s.ReadOnly, Timeout: s.Timeout, Flags: s.Flags, Hints: hints(s),
	}
	if secrets.Token != "" {
		opts.RenewToken = func(ctx context.Context) (string, error) {
			secrets, err := s.Credentials(ctx)
			return secrets.Token, err
		}
	}
	t := target{client: broker.New(opts), context: s.Context, colour: s.Colour}
	for _, c := range s.Conventions {
		t.conventions = append(t.conventions, framework.Convention{
			Name: c.Name, Origin: c.Origin, Error: c.Error, ErrorType: c.ErrorType, Stack: c.Stack, Retries: c.Retries,
		})
	}
	return t, nil
}

// hints close a connection error with what the user may not know: where an
// address that they did not type came from.
func hints(s *config.Settings) []string {
	key := "url"
	if s.AMQPGuessed {
		key = "api"
	}
	switch source := valueOf(s, key).Source; {
	case source == "default":
		return append(slices.Clone(s.Notes), "No broker is named, so this is the default. Name one with --url or BOLTHOLE_URL.")
	case strings.HasPrefix(source, "--"), strings.HasPrefix(source, "BOLTHOLE_"):
		return s.Notes
	default:
		return append(slices.Clone(s.Notes), fmt.Sprintf("The address is from %s; \"bolthole context show\" lists every setting.", source))
	}
}

func valueOf(s *config.Settings, key string) config.Value {
	if i := slices.IndexFunc(s.Values, func(v config.Value) bool { return v.Key == key }); i >= 0 {
		return s.Values[i]
	}
	return config.Value{}
}
