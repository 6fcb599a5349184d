package io.github.shardedredis.test;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

import org.springframework.util.Assert;

/**
 * A server on this machine, as the child of a small supervising shell.
 */
final class LocalServerProcess implements ServerProcess {

	static final String VARIABLE = "SHARDED_TEST_SERVER";

	private static final String LOG_FILE = "server.log";

	// Passes on each signal named on standard input. That input ends when the JVM does,
	// however it does, and then the server and its directory go too. A shutdown hook
	// would miss SIGKILL, and would race with the hook that closes Spring's contexts.
	private static final String SUPERVISOR = """
			directory=$1 log=$2
			shift 2
			exec 3<&0
			"$@" >"$log" 2>&1 3<&- &
			server=$!
			{
				while read -r signal <&3; do
					kill -s "$signal" "$server"
					echo
				done
				trap '' TERM
				kill -s KILL "$server"
				rm -rf "$directory"
			} &
			listener=$!
			wait "$server"
			kill "$listener"
			wait
			""";

	private final Process supervisor;

	private final Path log;

	LocalServerProcess(Path executable, Path directory, List<String> arguments) throws IOException {
		this.log = Files.writeString(directory.resolve(LOG_FILE), "");
		List<String> command = new ArrayList<>(List.of("/bin/sh", "-c", SUPERVISOR, "redis-supervisor",
				directory.toString(), LOG_FILE, executable.toString()));
		command.addAll(arguments);
		this.supervisor = new ProcessBuilder(command).directory(directory.toFile())
			.redirectError(ProcessBuilder.Redirect.DISCARD)
			.start();
	}

	static Optional<Path> findExecutable(Map<String, String> environment) {
		String chosen = environment.getOrDefault(VARIABLE, "");
		if (!chosen.isEmpty()) {
			File file = new File(chosen).getAbsoluteFile();
			Assert.state(isProgram(file), () -> VARIABLE + " names " + file
					+ ", which is not a program. Set it to the path of a redis-server or valkey-server, or unset it.");
			return Optional.of(file.toPath());
		}
		List<String> path = List.of(environment.getOrDefault("PATH", "").split(File.pathSeparator));
		return Stream.of("redis-server", "valkey-server")
			.flatMap((name) -> path.stream().map((directory) -> new File(directory, name)))
			.filter(LocalServerProcess::isProgram)
			.map((file) -> file.toPath().toAbsolutePath())
			.findFirst();
	}

	private static boolean isProgram(File file) {
		return file.isFile() && file.canExecute();
	}

	@Override
	public boolean isAlive() {
		return this.supervisor.isAlive();
	}

	@Override
	public String log() throws IOException {
		return new String(Files.readAllBytes(this.log), StandardCharsets.UTF_8);
	}

	@Override
	public void signal(String name) throws IOException {
		this.supervisor.getOutputStream().write((name + "\n").getBytes(StandardCharsets.US_ASCII));
		this.supervisor.getOutputStream().flush();
		if (this.supervisor.getInputStream().read() < 0) {
			throw new IOException("The server has exited");
		}
	}

	@Override
	public void kill() {
		try {
			signal("KILL");
		}
		catch (IOException ex) {
			// The supervisor has stopped listening, which it does once the server is
			// dead.
		}
		this.supervisor.onExit().orTimeout(30, TimeUnit.SECONDS).join().destroy();
	}

}
