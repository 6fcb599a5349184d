package io.github.shardedredis.benchmarks;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

import org.springframework.util.Assert;

/**
 * A command-line tool, running.
 */
record Tool(String name, Process process) {

	static boolean isInstalled(String name) {
		return Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
			.anyMatch((directory) -> new File(directory, name).canExecute());
	}

	static Tool start(String name, Object... arguments) {
		List<String> command = Stream.concat(Stream.of(name), Stream.of(arguments).map(String::valueOf)).toList();
		try {
			return new Tool(name, new ProcessBuilder(command).redirectErrorStream(true).start());
		}
		catch (IOException ex) {
			throw new IllegalStateException("Could not start " + name + ". Put it on the PATH", ex);
		}
	}

	/**
	 * Waits until it has succeeded, and returns what it printed.
	 */
	String output() {
		try {
			return Await.result(this.name, () -> {
				String output = new String(this.process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
				Assert.state(this.process.waitFor() == 0, output);
				return output;
			}, Duration.ofMinutes(5));
		}
		finally {
			this.process.destroy();
		}
	}

}
