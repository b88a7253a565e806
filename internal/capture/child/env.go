package child

import (
	"slices"
	"strings"
)

// withoutTrace takes gctrace out of a GODEBUG value, and says if it was on.
func withoutTrace(godebug string) (rest string, on bool) {
	var kept []string
	for setting := range strings.SplitSeq(godebug, ",") {
		if level, ok := strings.CutPrefix(setting, "gctrace="); ok {
			on = level != "" && level != "0" // the last one counts
		} else if setting != "" {
			kept = append(kept, setting)
		}
	}
	return strings.Join(kept, ","), on
}

// withTrace switches the GC log on in an environment.
func withTrace(env []string) []string {
	rest, _ := withoutTrace(getEnv(env, "GODEBUG"))
	return setEnv(env, "GODEBUG", strings.TrimPrefix(rest+",gctrace=1", ","))
}

// getEnv gives the last value of key, as os/exec would pass it on.
func getEnv(env []string, key string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, key+"="); ok {
			return value
		}
	}
	return ""
}

// setEnv returns env with key set to value, or unset if value is empty.
func setEnv(env []string, key, value string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, key+"=") })
	if value == "" {
		return env
	}
	return append(env, key+"="+value)
}
