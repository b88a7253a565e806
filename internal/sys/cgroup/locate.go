package cgroup

import (
	"path"
	"slices"
	"strings"
)

// mount is a cgroup file system in /proc/self/mountinfo.
type mount struct {
	root    string // the cgroup that appears at point
	point   string
	v2      bool
	options []string // in v1, these include the controllers
}

// hierarchy is where one controller keeps its files for the process.
type hierarchy struct {
	v2   bool
	dirs []string // the process's own group, then its visible ancestors
}

// The kernel escapes these four characters in mountinfo's paths.
var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// parseMounts reads lines of the form
//
//	id parent device root point options [optional...] - type source options
func parseMounts(mountinfo string) []mount {
	var mounts []mount
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(strings.TrimSpace(line), " - ")
		place, system := strings.Split(before, " "), strings.Split(after, " ")
		if len(place) < 5 || system[0] != "cgroup" && system[0] != "cgroup2" {
			continue
		}
		m := mount{
			root:    unescape.Replace(place[3]),
			point:   unescape.Replace(place[4]),
			v2:      system[0] == "cgroup2",
			options: strings.Split(system[len(system)-1], ","),
		}
		// A later mount at the same point hides an earlier one.
		mounts = slices.DeleteFunc(mounts, func(old mount) bool { return old.point == m.point })
		mounts = append(mounts, m)
	}
	return mounts
}

// locate finds the directories of a controller. Of several mounts, it takes
// the one that shows the most ancestors.
func locate(controller, membership string, mounts []mount) hierarchy {
	group, v2, ok := groupOf(controller, membership)
	found := hierarchy{v2: v2}
	if !ok {
		return found
	}
	for _, m := range mounts {
		if m.v2 != v2 || !v2 && !slices.Contains(m.options, controller) {
			continue
		}
		if dirs := m.dirs(group); len(dirs) > len(found.dirs) {
			found.dirs = dirs
		}
	}
	return found
}

// groupOf reads /proc/self/cgroup, whose lines are "id:controllers:path". A
// controller belongs to v2 unless a v1 hierarchy has claimed it.
func groupOf(controller, membership string) (group string, v2, ok bool) {
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		switch {
		case len(fields) < 3:
		case slices.Contains(strings.Split(fields[1], ","), controller):
			return fields[2], false, true
		case fields[0] == "0" && fields[1] == "":
			group, v2, ok = fields[2], true, true
		}
	}
	return group, v2, ok
}

// dirs lists the directories of group and its ancestors under m, or nothing if
// m shows another part of the hierarchy.
func (m mount) dirs(group string) []string {
	below, ok := strings.CutPrefix(group+"/", strings.TrimSuffix(m.root, "/")+"/")
	// ".." marks a group outside the reader's cgroup namespace.
	if !ok || slices.Contains(strings.Split(below, "/"), "..") {
		return nil
	}
	var dirs []string
	for dir := path.Clean("/" + below); ; dir = path.Dir(dir) {
		dirs = append(dirs, path.Join(m.point, dir))
		if dir == "/" {
			return dirs
		}
	}
}
