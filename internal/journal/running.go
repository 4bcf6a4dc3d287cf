package journal

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/bolthole-dev/bolthole/internal/state"
)

const lockFolder = "running"

// State says whether a run is going on.
type State string

// The states. It is Unknown for a run with no end that took no lock, as those of the first release did not.
const (
	Ended   State = "ended"
	Running State = "running"
	Killed  State = "killed"
	Unknown State = "unknown"
)

// lockRun marks a run as going, with a lock that the system takes from a process that dies. A process id would not do:
// ids are used again, and in a container every run may have the same one.
func lockRun(run string) (unlock func()) {
	path, err := state.Touch(lockFolder, run+".lock")
	if err != nil {
		return func() {}
	}
	lock := flock.New(path)
	unlock = func() {
		_ = lock.Close()
		_ = os.Remove(path)
	}
	if locked, _ := lock.TryLock(); !locked { // a file system without locks
		unlock()
	}
	return unlock
}

// stateOf tells the state of a run whose journal has no end.
func stateOf(run string) State {
	for _, dir := range state.Folders(lockFolder) {
		lock := flock.New(filepath.Join(dir, run+".lock"), flock.SetFlag(os.O_RDONLY))
		switch free, err := lock.TryRLock(); {
		case err != nil:
		case free:
			_ = lock.Close()
			return Killed
		default:
			return Running
		}
	}
	return Unknown
}
