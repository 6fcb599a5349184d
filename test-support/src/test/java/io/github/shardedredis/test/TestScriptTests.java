package io.github.shardedredis.test;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Runs {@code scripts/test} on a {@code PATH} of stand-ins, so that nothing is installed.
 */
@Timeout(60)
@DisabledOnOs(OS.WINDOWS)
class TestScriptTests {

	private static final String INSTALL = "apt-get -qq install -y --no-install-recommends ";

	@TempDir
	private Path bin;

	@BeforeEach
	void createAnOrdinaryUsersMachineWithoutRedis() throws IOException {
		for (String tool : List.of("env", "dirname")) {
			Files.createSymbolicLink(this.bin.resolve(tool), Path.of("/usr/bin", tool));
		}
		program("id", "echo 1000");
		program("sudo", "exec \"$@\"");
		program("docker", "exit 1");
		program("mvn", "printf 'mvn'; printf ' [%s]' \"$@\"");
		program("apt-get", """
				echo "apt-get $*"
				case "$*" in *redis-server) /bin/cp "$0" "${0%/*}/redis-server" ;; esac
				""");
	}

	@Test
	void installsNothingWhereAServerIsOnThePathAndPassesArgumentsOn() throws Exception {
		program("valkey-server", "");
		assertThat(run("", Map.of())).doesNotContain("apt-get")
			.contains("mvn [-B] [-T] [2] [-Prelease] [install] [-Dname=a b]")
			.endsWith("[-Poldest-boot] [-pl] [autoconfigure,reactive-starter] [surefire:test] [-Dname=a b] exit 0");
	}

	@Test
	void installsNothingWhereTheVariableNamesAServer() throws Exception {
		assertThat(run("", Map.of("SHARDED_TEST_SERVER", "/opt/redis-server"))).doesNotContain("apt-get")
			.endsWith("exit 0");
	}

	@Test
	void runsOnceOnEachServerFoundAndGoesOnAfterAFailure() throws Exception {
		Files.createDirectories(this.bin.resolve("more/valkey"));
		program("redis-server", "echo Redis v=6.2");
		program("more/valkey/valkey-server", "echo Valkey v=8");
		Files.createSymbolicLink(this.bin.resolve("more/valkey/redis-server"), Path.of("valkey-server"));
		program("mvn",
				"echo \"mvn $* to $OTHER_REDIS_SERVER\"; case $SHARDED_TEST_SERVER in */valkey/*) exit 1 ;; esac");
		assertThat(run(List.of("../scripts/test-servers", this.bin + "/more", "--", "-Dname=a"), "", Map.of()))
			.containsOnlyOnce("FAILED")
			.containsSubsequence("-Dname=a to " + this.bin + "/redis-server",
					"-Dname=a to " + this.bin + "/more/valkey/valkey-server", "FAILED  Valkey v=8",
					"passed  Redis v=6.2")
			.endsWith("exit 1");
	}

	@Test
	void refusesAFolderWithoutAServer() throws Exception {
		program("redis-server", "");
		assertThat(run(List.of("../scripts/test-servers", this.bin + "/none"), "", Map.of()))
			.contains("Found no redis-server or valkey-server in")
			.doesNotContain("mvn")
			.endsWith("exit 1");
	}

	@Test
	void installsNothingWhereDockerRuns() throws Exception {
		program("docker", "exit 0");
		assertThat(run("", Map.of())).doesNotContain("apt-get").endsWith("exit 0");
	}

	@Test
	void installsRedisAtOnceAsRoot() throws Exception {
		program("id", "echo 0");
		assertThat(run("", Map.of())).contains(INSTALL + "redis-server").doesNotContain("[y/N]").endsWith("exit 0");
	}

	@Test
	void installsRedisAndTheOtherToolsAtOnceInCi() throws Exception {
		assertThat(run("", Map.of("CI", "true"))).contains(INSTALL + "redis-server", "chromium chromium-driver")
			.doesNotContain("[y/N]", "Some tests need")
			.endsWith("exit 0");
	}

	@Test
	void installsRedisForAUserWhoAgrees() throws Exception {
		assertThat(run("y\n", Map.of())).containsSubsequence("[y/N]", INSTALL + "redis-server").endsWith("exit 0");
	}

	@Test
	void stopsWithTheCureForAUserWhoDeclinesOrCannotAnswer() throws Exception {
		for (String answer : List.of("n\n", "\n", "")) {
			assertThat(run(answer, Map.of())).contains("Install redis-server with apt-get, then")
				.doesNotContain(INSTALL, "mvn")
				.endsWith("exit 1");
		}
	}

	private void program(String name, String body) throws IOException {
		Path file = Files.writeString(this.bin.resolve(name), "#!/bin/sh\n" + body + "\n");
		assertThat(file.toFile().setExecutable(true)).isTrue();
	}

	private String run(String input, Map<String, String> environment) throws Exception {
		return run(List.of("../scripts/test", "-Dname=a b"), input, environment);
	}

	private String run(List<String> command, String input, Map<String, String> environment) throws Exception {
		ProcessBuilder builder = new ProcessBuilder("bash").redirectErrorStream(true)
			.redirectInput(Files.writeString(this.bin.resolve("input"), input).toFile());
		builder.command().addAll(command);
		builder.environment().clear();
		builder.environment().putAll(environment);
		builder.environment().put("PATH", this.bin.toString());
		Process script = builder.start();
		return new String(script.getInputStream().readAllBytes(), StandardCharsets.UTF_8) + " exit " + script.waitFor();
	}

}
