package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// DefaultVersion is the RabbitMQ that is installed when none is found.
const DefaultVersion = "4.2.5"

// VersionEnv names the variable that pins the RabbitMQ version. A pinned
// version always comes from conda-forge, whatever else is installed.
const VersionEnv = "BOLTHOLE_RABBITMQ_VERSION"

// HomeEnv names the variable that points at an installed RabbitMQ: a conda
// prefix, or an unpacked generic Unix build. It outranks VersionEnv.
const HomeEnv = "BOLTHOLE_RABBITMQ_HOME"

// Install is a RabbitMQ on disk.
type Install struct {
	sbin string // holds the real scripts; the wrappers on PATH switch user
	bin  string // holds erl and epmd when they are not on PATH
}

// Find returns an installed RabbitMQ, or installs one and says so on log.
func Find(ctx context.Context, log io.Writer) (Install, error) {
	if home := os.Getenv(HomeEnv); home != "" {
		return inHome(home)
	}
	version, pinned := os.Getenv(VersionEnv), true
	if version == "" {
		version, pinned = DefaultVersion, false
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return Install{}, fmt.Errorf("find a folder for RabbitMQ: %w", err)
	}
	prefix := filepath.Join(cache, "bolthole", "rabbitmq-"+version)

	find := func() (Install, bool) {
		if in, ok := inPrefix(prefix); ok || pinned {
			return in, ok
		}
		return onSystem()
	}
	if in, ok := find(); ok {
		return in, nil
	}
	var failures []error
	for _, installer := range installers(prefix, version, pinned) {
		if err := installer.run(ctx, log); ctx.Err() != nil {
			return Install{}, fmt.Errorf("install RabbitMQ: %w", ctx.Err())
		} else if err != nil {
			failures = append(failures, err)
		} else if in, ok := find(); ok {
			return in, nil
		}
	}
	advice := errors.New(
		"no RabbitMQ is installed and none could be: install rabbitmq-server, or micromamba to fetch it")
	if pinned {
		advice = fmt.Errorf("%s asks for RabbitMQ %s, which takes micromamba or conda, and a version that "+
			"conda-forge has", VersionEnv, version)
	}
	return Install{}, errors.Join(append(failures, advice)...)
}

// inHome never falls back on another RabbitMQ, on which a test would pass for the wrong broker.
func inHome(home string) (Install, error) {
	// Each package's tests run in a folder of their own, so a relative path would name several places.
	if !filepath.IsAbs(home) {
		return Install{}, fmt.Errorf("%s is %q, which is not an absolute path", HomeEnv, home)
	}
	for _, sbin := range []string{"lib/rabbitmq/sbin", "sbin"} {
		in := Install{sbin: filepath.Join(home, sbin), bin: filepath.Join(home, "bin")}
		if in.exists() {
			return in, nil
		}
	}
	return Install{}, fmt.Errorf("%s is %q, which holds neither lib/rabbitmq/sbin/rabbitmq-server nor "+
		"sbin/rabbitmq-server: name the top folder of a RabbitMQ installation, or unset it", HomeEnv, home)
}

func inPrefix(prefix string) (Install, bool) {
	in := Install{sbin: filepath.Join(prefix, "lib", "rabbitmq", "sbin"), bin: filepath.Join(prefix, "bin")}
	// Conda writes this record last, so an install that was interrupted has none.
	records, _ := fs.Glob(os.DirFS(prefix), "conda-meta/rabbitmq-server-*.json")
	return in, len(records) > 0 && in.exists()
}

func onSystem() (Install, bool) {
	if debian := (Install{sbin: "/usr/lib/rabbitmq/bin"}); debian.exists() {
		return debian, true
	}
	if path, err := exec.LookPath("rabbitmq-server"); err == nil {
		if in, ok := inPrefix(filepath.Dir(filepath.Dir(path))); ok {
			return in, true
		}
		return Install{sbin: filepath.Dir(path)}, true
	}
	for _, brew := range []string{"/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew"} {
		in := Install{sbin: filepath.Join(brew, "opt/rabbitmq/sbin"), bin: filepath.Join(brew, "opt/erlang/bin")}
		if in.exists() {
			return in, true
		}
	}
	return Install{}, false
}

func (in Install) exists() bool {
	_, err := os.Stat(filepath.Join(in.sbin, "rabbitmq-server"))
	return err == nil
}

// program prefers the Erlang tool that came with this RabbitMQ.
func (in Install) program(name string) string {
	if in.bin != "" {
		if path, err := exec.LookPath(filepath.Join(in.bin, name)); err == nil {
			return path
		}
	}
	return name
}

// installer is a way to install RabbitMQ.
type installer struct {
	commands [][]string
	caution  string
}

// installers lists, best first, those that this machine can run.
func installers(prefix, version string, pinned bool) []installer {
	has := func(name string) bool { _, err := exec.LookPath(name); return err == nil }
	var all []installer
	for _, conda := range []string{"micromamba", "conda"} {
		if has(conda) {
			all = append(all, installer{commands: [][]string{{conda, "create", "-q", "-y", "-p", prefix,
				"--override-channels", "-c", "conda-forge", "rabbitmq-server=" + version}}})
		}
	}
	if pinned {
		return all
	}
	if has("apt-get") {
		apt := []string{"apt-get"}
		if os.Geteuid() != 0 {
			apt = []string{"sudo", "apt-get"}
		}
		all = append(all, installer{
			commands: [][]string{
				slices.Concat(apt, []string{"update"}),
				slices.Concat(apt, []string{"install", "-y", "rabbitmq-server"}),
			},
			caution: "The package also enables a system service, which bolthole does not use. To turn it off: sudo " +
				"systemctl disable --now rabbitmq-server",
		})
	}
	if has("brew") {
		all = append(all, installer{commands: [][]string{{"brew", "install", "rabbitmq"}}})
	}
	return all
}

func (i installer) run(ctx context.Context, log io.Writer) error {
	for _, step := range i.commands {
		line := strings.Join(step, " ")
		fmt.Fprintf(log, "Installing RabbitMQ: %s\n", line)
		cmd := exec.CommandContext(ctx, step[0], step[1:]...)
		cmd.Stdout, cmd.Stderr = log, log
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w", line, err)
		}
	}
	if i.caution != "" {
		fmt.Fprintln(log, i.caution)
	}
	return nil
}
