package io.github.shardedredis;

import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.library.dependencies.SliceAssignment;
import com.tngtech.archunit.library.dependencies.SliceIdentifier;
import org.junit.jupiter.api.Test;

import io.github.shardedredis.ring.HashRing;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

class ArchitectureTests {

	private static final String ROOT = "io.github.shardedredis";

	/**
	 * Each package or class may use those after it. The two classes that users call stand
	 * above the workings, and the values of their packages below.
	 */
	private static final List<String> ORDER = Stream
		.of("autoconfigure", "actuate", "ShardedRedisTemplate", "reshard.Resharder",
				"connection.ShardedRedisConnectionFactory", "internal", "internal.settings", "internal.spring",
				"internal.pubsub", "internal.backup", "internal.preflight", "internal.reshard", "internal.async",
				"internal.execution", "internal.read", "internal.crossshard", "internal.keyspace", "internal.script",
				"internal.migration", "internal.dispatch", "internal.replica", "internal.cache", "internal.routing",
				"internal.health", "internal.discovery", "internal.layout", "internal.transfer", "internal.ledger",
				"internal.session", "internal.pipeline", "internal.shard", "internal.sentinel", "internal.threads",
				"connection", "internal.transport", "reshard", "topology", "shard", "ring")
		.map((name) -> ROOT + "." + name)
		.toList();

	private static final JavaClasses PRODUCT = new ClassFileImporter()
		.withImportOption((location) -> !location.contains("/shardedredis/test/") && !location.contains("package-info"))
		.importUrl(HashRing.class.getProtectionDomain().getCodeSource().getLocation());

	@Test
	void everyClassHasItsPlace() {
		assertThat(PRODUCT).isNotEmpty().allMatch((type) -> rank(type) >= 0);
	}

	@Test
	void everyInternalPackageCanBeTakenInAtAGlance() {
		assertThat(PRODUCT.stream()
			.filter((type) -> isInternal(type.getName()) && type.isTopLevelClass())
			.collect(Collectors.groupingBy(JavaClass::getPackageName, Collectors.counting())))
			.allSatisfy((name, classes) -> assertThat(classes).as(name).isLessThan(22));
	}

	@Test
	void dependenciesPointDown() {
		assertThat(PRODUCT.stream()
			.flatMap((type) -> type.getDirectDependenciesFromSelf().stream())
			.filter((use) -> rank(use.getTargetClass()) >= 0 && rank(use.getTargetClass()) < rank(use.getOriginClass()))
			.map(Dependency::getDescription)).isEmpty();
	}

	@Test
	void internalClassesFormNoCycle() {
		slices().assignedFrom(new SliceAssignment() {

			@Override
			public SliceIdentifier getIdentifierOf(JavaClass type) {
				return isInternal(type.getName()) ? SliceIdentifier.of(outermost(type)) : SliceIdentifier.ignore();
			}

			@Override
			public String getDescription() {
				return "internal classes, with their nested ones";
			}

		}).should().beFreeOfCycles().check(PRODUCT);
	}

	@Test
	void noPublicSignatureMentionsAnInternalType() {
		assertThat(PRODUCT.stream()
			.filter((type) -> !isInternal(type.getName()) && type.getModifiers().contains(JavaModifier.PUBLIC))
			.flatMap((type) -> Stream.concat(type.getAllClassesSelfIsAssignableTo().stream(),
					type.getMembers()
						.stream()
						.filter((member) -> !Collections.disjoint(member.getModifiers(),
								Set.of(JavaModifier.PUBLIC, JavaModifier.PROTECTED)))
						.flatMap((member) -> member.getAllInvolvedRawTypes().stream())))
			.map(JavaClass::getName)).noneMatch(ArchitectureTests::isInternal);
	}

	@Test
	void routingHasNoWayToAServer() {
		noClasses().that()
			.resideInAPackage(ROOT + ".internal.routing")
			.should()
			.dependOnClassesThat()
			.haveNameMatching(".*\\.internal\\.(?!routing\\.|layout\\.Layout$|transport\\.(Commands|Replies)).*")
			.check(PRODUCT);
	}

	@Test
	void ringKnowsNeitherSpringNorRedis() {
		noClasses().that()
			.resideInAPackage(ROOT + ".ring..")
			.should()
			.dependOnClassesThat()
			.resideInAnyPackage("org.springframework..", "redis.clients..")
			.check(PRODUCT);
	}

	@Test
	void optionalLibrariesStayBehindTheirConditions() {
		noClasses().that()
			.resideOutsideOfPackage(ROOT + ".actuate..")
			.and()
			.haveNameNotMatching(".*ActuatorAutoConfiguration\\$.*")
			.should()
			.dependOnClassesThat()
			.resideInAnyPackage("org.springframework.boot.actuate..", "org.springframework.boot.health..",
					"org.springframework.boot.cache..", "io.micrometer.core..")
			.check(PRODUCT);
	}

	@Test
	void onlyARunningNearCacheNeedsCaffeine() {
		noClasses().that()
			.doNotHaveFullyQualifiedName(ROOT + ".internal.cache.CachedKeys")
			.should()
			.dependOnClassesThat()
			.resideInAPackage("com.github.benmanes..")
			.check(PRODUCT);
	}

	private static int rank(JavaClass type) {
		int own = ORDER.indexOf(outermost(type));
		return (own >= 0) ? own : ORDER.indexOf(type.getPackageName());
	}

	private static String outermost(JavaClass type) {
		return type.getBaseComponentType().getName().replaceAll("\\$.*", "");
	}

	private static boolean isInternal(String name) {
		return name.startsWith(ROOT + ".internal.");
	}

}
