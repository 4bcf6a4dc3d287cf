//go:build unix

package acceptance

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

// headlessDemo is a running `bolthole demo --headless`.
type headlessDemo struct {
	t        *testing.T
	cmd      *exec.Cmd
	in       io.Writer
	log      *bufio.Reader
	settings string
}

func startDemo(u *user, args ...string) *headlessDemo {
	t := u.t
	t.Helper()
	d := &headlessDemo{t: t, cmd: u.command(append([]string{"demo", "--headless"}, args...)...)}
	stdin, err1 := d.cmd.StdinPipe()
	stdout, err2 := d.cmd.StdoutPipe()
	stderr, err3 := d.cmd.StderrPipe()
	brokertest.Must(t, errors.Join(err1, err2, err3, d.cmd.Start()))
	d.in, d.log = stdin, bufio.NewReader(stderr)
	d.settings = d.readUntil(bufio.NewReader(stdout), "Ctrl-C")
	return d
}

func (d *headlessDemo) readUntil(from *bufio.Reader, phrase string) (text string) {
	d.t.Helper()
	for !strings.Contains(text, phrase) {
		line, err := from.ReadString('\n')
		text += line
		if err != nil {
			rest, _ := io.ReadAll(d.log)
			d.t.Fatalf("the demo ended without saying %q:\n%s%s", phrase, text, rest)
		}
	}
	return text
}

// paste runs a script in a shell into which the settings were pasted.
func (d *headlessDemo) paste(u *user, script string) string {
	d.t.Helper()
	shell := exec.Command("sh", "-ec", "bolthole() { \"$0\" \"$@\"; }\n"+d.settings+script, d.cmd.Path)
	shell.Env = u.env
	out, err := shell.CombinedOutput()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (d *headlessDemo) interrupt() {
	d.t.Helper()
	brokertest.Must(d.t, d.cmd.Process.Signal(os.Interrupt))
	log, _ := io.ReadAll(d.log)
	if err := d.cmd.Wait(); d.cmd.ProcessState.ExitCode() != int(exitInterrupted) ||
		strings.Contains(string(log), "warning") {
		d.t.Fatalf("after Ctrl-C: %v\n%s", err, log)
	}
}

func TestDemoListsItsSystemsAndRefusesBadUsage(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	u := newUser(t, nil)
	u.run(exitDone, "demo", "--list").says("zoth", "zoth-hardened", "projects", "payments", "orders", "shop", "all")
	u.run(exitUsage, "demo", "zloth").says(`no demo system "zloth"`, "zoth-hardened")
	u.run(exitUsage, "demo").says("needs a terminal", "--headless")
	u.run(exitUsage, "demo", "--headless", "--url", v.URL).says("both --url and --api")
	u.run(exitUsage, "demo", "--headless", "--url", "", "--api", v.API).says("both --url and --api")
	lent := []string{"demo", "--headless", "--url", v.URL, "--api", v.API}
	u.run(exitUsage, append(lent, "--vhost", v.Name)...).says("a vhost of its own")
	u.run(exitRefused, append(lent, "--read-only")...).says("read-only")

	plain := v.User(rabbithole.Permissions{}, "management")
	login := strings.Replace(v.URL, "guest:guest", plain.User+":"+plain.Password, 1)
	o := u.run(exitFailed, "demo", "--headless", "--url", login, "--api", v.API).says("administrator")
	if strings.Contains(o.stderr, plain.Password) {
		t.Errorf("the error shows the password: %s", o.stderr)
	}
}

func TestDemoOnALentBrokerStaysInVhostsOfItsOwn(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	admin := v.User(rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"}, "administrator")
	u := newUser(t, nil)
	d := startDemo(u, "all", "--api", v.API, "--url",
		strings.Replace(v.AMQP(), "guest:guest", admin.User+":"+admin.Password, 1))
	if strings.Contains(d.settings, admin.Password) {
		t.Errorf("the settings show the password:\n%s", d.settings)
	}
	suggestions := regexp.MustCompile(`(?m)^# +(bolthole .* --vhost (\S+))$`).FindAllStringSubmatch(d.settings, -1)
	if len(suggestions) != 6 {
		t.Fatalf("want a command for each of six systems:\n%s", d.settings)
	}
	u.env = append(u.env, "BOLTHOLE_PASSWORD="+admin.Password)
	for _, s := range suggestions {
		d.paste(u, s[1]+" || test $? = 5") // doctor's code for findings
	}
	d.paste(u, regexp.MustCompile(`kill -USR1 \d+`).FindString(d.settings))
	d.readUntil(d.log, "The outage is over")
	d.interrupt()

	for _, s := range suggestions {
		_, err := v.Admin.GetVhost(s[2])
		if answer, _ := errors.AsType[rabbithole.ErrorResponse](err); answer.StatusCode != http.StatusNotFound {
			t.Errorf("vhost %s is left: %v", s[2], err)
		}
	}
	if queues, err := v.Admin.ListQueuesIn(v.Name); err != nil || len(queues) != 0 {
		t.Errorf("the vhost in --url has %d queues: %v", len(queues), err)
	}
}

func TestDemoRunsAPrivateBrokerAndRemovesIt(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	u := newUser(t, v) // the environment names a broker, which the demo must ignore
	temp := t.TempDir()
	// The real home holds the installed RabbitMQ.
	installed := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return !slices.Contains([]string{"HOME", "XDG_CACHE_HOME", node.VersionEnv, node.HomeEnv}, name)
	})
	d := startDemo(&user{t: t, home: u.home, env: slices.Concat(u.env, installed, []string{"TMPDIR=" + temp})})
	address, err := url.Parse(d.paste(u, "echo $BOLTHOLE_URL"))
	brokertest.Must(t, err)
	if strings.HasSuffix(v.URL, address.Host) {
		t.Fatal("the demo used the broker in BOLTHOLE_URL")
	}
	brokertest.Eventually(t, "the suggested command shows the throttled tenant", func() bool {
		return strings.Contains(d.paste(u, regexp.MustCompile(`bolthole peek .*`).FindString(d.settings)), "throttled")
	})
	_, err = io.WriteString(d.in, "\n")
	brokertest.Must(t, err)
	d.readUntil(d.log, "The outage is over")
	d.interrupt()

	if conn, err := net.Dial("tcp", address.Host); err == nil {
		_ = conn.Close()
		t.Error("the broker still listens")
	}
	if left, _ := os.ReadDir(temp); len(left) != 0 {
		t.Errorf("files are left: %v", left)
	}
}
