<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
	xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
	<modelVersion>4.0.0</modelVersion>
	<parent>
		<groupId>io.github.shardedredis</groupId>
		<artifactId>sharded-redis-parent</artifactId>
		<version>0.1.0-SNAPSHOT</version>
	</parent>
	<artifactId>sharded-redis-benchmarks</artifactId>
	<name>sharded-redis-benchmarks</name>
	<description>Measures sharded-redis beside its alternatives</description>

	<dependencies>
		<dependency>
			<groupId>io.github.shardedredis</groupId>
			<artifactId>sharded-redis-spring-boot-starter</artifactId>
			<version>${project.version}</version>
		</dependency>
		<dependency>
			<groupId>io.github.shardedredis</groupId>
			<artifactId>sharded-redis-test-support</artifactId>
			<version>${project.version}</version>
		</dependency>
	</dependencies>
</project>
