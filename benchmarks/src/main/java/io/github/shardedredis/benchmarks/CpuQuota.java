package io.github.shardedredis.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A new cgroup that gives its processes one core in each period of 100 ms, as a container
 * with a CPU limit does.
 */
final class CpuQuota implements AutoCloseable {

	private static final String PERIOD_MICROS = "100000";

	private static final Path ROOT = Path.of("/sys/fs/cgroup");

	private static final Pattern VERSION_1 = Pattern.compile("(?m)^\\d+:(?:.*,)?cpu(?:,.*)?:/(.*)$");

	// Version 2 allows no limits below a group that has processes, so take the parent.
	private static final Pattern VERSION_2 = Pattern.compile("(?m)^0::/((?:.*/)?)[^/\\n]*$");

	private final Path directory;

	private CpuQuota(Path parent) throws IOException {
		this.directory = Files.createDirectory(parent.resolve("sharded-redis-bench-" + UUID.randomUUID()));
		Runtime.getRuntime().addShutdownHook(new Thread(this::removeIfInterrupted));
	}

	static CpuQuota create() throws IOException {
		String own = Files.readString(Path.of("/proc/self/cgroup"));
		Matcher first = VERSION_1.matcher(own);
		Matcher second = VERSION_2.matcher(own);
		if (first.find()) {
			return new CpuQuota(ROOT.resolve("cpu").resolve(first.group(1))).set("cpu.cfs_period_us", PERIOD_MICROS)
				.set("cpu.cfs_quota_us", PERIOD_MICROS);
		}
		if (second.find()) {
			return new CpuQuota(ROOT.resolve(second.group(1))).set("cpu.max", PERIOD_MICROS + " " + PERIOD_MICROS);
		}
		throw new IOException("This system has no cgroup controller for CPU");
	}

	private CpuQuota set(String setting, String value) throws IOException {
		try {
			Files.writeString(this.directory.resolve(setting), value, StandardOpenOption.WRITE);
			return this;
		}
		catch (IOException ex) {
			close();
			throw ex;
		}
	}

	/**
	 * Returns a command that joins the group before it starts, so that a JVM sizes itself
	 * by the quota.
	 */
	List<String> confine(List<String> command) {
		List<String> confined = new ArrayList<>(List.of("sh", "-c", "echo $$ >\"$0\" && exec \"$@\"",
				this.directory.resolve("cgroup.procs").toString()));
		confined.addAll(command);
		return confined;
	}

	/**
	 * Removes the group, whose processes must have ended.
	 */
	@Override
	public void close() throws IOException {
		Files.deleteIfExists(this.directory);
	}

	// A contender's JVM would otherwise outlive the benchmark, and keep the group in use.
	private void removeIfInterrupted() {
		if (Files.exists(this.directory)) {
			ProcessHandle.current().children().forEach(ProcessHandle::destroy);
			Await.until(this.directory + " to be empty",
					() -> this.directory.toFile().delete() || Files.notExists(this.directory));
		}
	}

}
