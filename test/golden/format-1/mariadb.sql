/*M!999999\- enable the sandbox mode */ 

/*!40101 SET @OLD_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT */;
/*!40101 SET @OLD_CHARACTER_SET_RESULTS=@@CHARACTER_SET_RESULTS */;
/*!40101 SET @OLD_COLLATION_CONNECTION=@@COLLATION_CONNECTION */;
/*!40101 SET NAMES utf8mb4 */;
/*!40103 SET @OLD_TIME_ZONE=@@TIME_ZONE */;
/*!40103 SET TIME_ZONE='+00:00' */;
/*!40014 SET @OLD_UNIQUE_CHECKS=@@UNIQUE_CHECKS, UNIQUE_CHECKS=0 */;
/*!40014 SET @OLD_FOREIGN_KEY_CHECKS=@@FOREIGN_KEY_CHECKS, FOREIGN_KEY_CHECKS=0 */;
/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='NO_AUTO_VALUE_ON_ZERO' */;
/*!40111 SET @OLD_SQL_NOTES=@@SQL_NOTES, SQL_NOTES=0 */;
DROP TABLE IF EXISTS `change_clock`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `change_clock` (
  `id` bigint(20) NOT NULL,
  `revision` bigint(20) NOT NULL,
  `evictions` bigint(20) NOT NULL,
  `lease_ms` int(11) NOT NULL,
  `deployment` varchar(16) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=ascii COLLATE=ascii_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `change_clock` WRITE;
/*!40000 ALTER TABLE `change_clock` DISABLE KEYS */;
INSERT INTO `change_clock` VALUES
(1,18,0,1000,'7884ec795c84');
/*!40000 ALTER TABLE `change_clock` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `change_log`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `change_log` (
  `revision` bigint(20) NOT NULL,
  `token` bigint(20) NOT NULL,
  `tags` mediumtext NOT NULL,
  PRIMARY KEY (`revision`)
) ENGINE=InnoDB DEFAULT CHARSET=ascii COLLATE=ascii_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `change_log` WRITE;
/*!40000 ALTER TABLE `change_log` DISABLE KEYS */;
INSERT INTO `change_log` VALUES
(0,167872556311573,''),
(1,214491728104689,'RYSkJo95NVvYIfiq'),
(2,6066382789838,'/9Wtv31WX/HYIfiq'),
(3,33201801092958,'aeWqyHl5njDYIfiq'),
(4,255301326032955,'ynDOVstVH1zYIfiq'),
(5,124387184560233,'XEDJIefsuW3YIfiq'),
(6,229079759861369,'5hHAuKMAZiDYIfiq'),
(7,4257268057084,'RYSkJo95NVvYIfiq'),
(8,193916552808309,'cCHHz5JhyVnYIfiq'),
(9,128785920484219,'cCHHz5JhyVnYIfiq'),
(10,190679647554718,'RYSkJo95NVvYIfiq'),
(11,34852992863911,'5hHAuKMAZiAW1NPl2CH4qg=='),
(12,69920141713305,'RYSkJo95NVvYIfiq'),
(13,39518648414107,'cCHHz+E8eF93DH8ous5L8iz+TIWSYclZYkViDdgUa5ROJGzj7bEIfdgh+KqnkY5c'),
(14,47567398709878,'4Tx4X2JFYg3YIfiqp5GOXA=='),
(15,7445880072208,'/9Wtv31WX/HYIfiq'),
(16,272665630828228,'dwx/KNgUa5TYIfiqp5GOXA=='),
(17,73205407001941,'us5L8iz+TIVOJGzj7bEIfdgh+KqnkY5c'),
(18,52295610154603,'');
/*!40000 ALTER TABLE `change_log` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `change_member`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `change_member` (
  `id` bigint(20) NOT NULL,
  `beats` bigint(20) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=ascii COLLATE=ascii_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `change_member` WRITE;
/*!40000 ALTER TABLE `change_member` DISABLE KEYS */;
/*!40000 ALTER TABLE `change_member` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `idempotency_record`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `idempotency_record` (
  `id` varchar(300) CHARACTER SET utf8mb4 COLLATE utf8mb4_nopad_bin NOT NULL,
  `request` varchar(32) CHARACTER SET ascii COLLATE ascii_general_ci NOT NULL,
  `outcome` mediumtext CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci NOT NULL,
  `expires_at` bigint(20) NOT NULL,
  PRIMARY KEY (`id`),
  KEY `idempotency_record_expiry` (`expires_at`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `idempotency_record` WRITE;
/*!40000 ALTER TABLE `idempotency_record` DISABLE KEYS */;
INSERT INTO `idempotency_record` VALUES
('create','6On4nM-4b-8AFM2BWMgt','{\"items\":[{\"id\":1,\"name\":\"Crème 👍\",\"info_key\":\"likes\",\"info_num\":\"41\"}],\"created\":true}',1799162105003),
('create-defaults','rlw4a4-IsJgaZNc0QTai','{\"items\":[{\"id\":2,\"name\":\"\",\"info_key\":\"thé \",\"info_num\":\"0\"}],\"created\":true}',1799162105015),
('create-highest','lNUHF5TS0MK144aaUaW0','{\"items\":[{\"id\":4,\"name\":\"\",\"info_key\":\"highest\",\"info_num\":\"9223372036854775807\"}],\"created\":true}',1799162105025),
('create-spaced','AwbOHKFDZx49hBnBE0Y0','{\"items\":[{\"id\":3,\"name\":\"it\'s \\\\\",\"info_key\":\"Thé \",\"info_num\":\"0\"}],\"created\":true}',1799162105020),
('create-taken','IKnXuXpRcXJeYgQXkxGn','{\"items\":[],\"refusal\":{\"code\":\"key_exists\",\"detail\":\"A counter with the key \\\"likes\\\" exists.\",\"facts\":{\"info_key\":\"likes\"}}}',1799162105031),
('delete-by-id','fVNq4FkGOGxp-uvSS-cl','{\"items\":[null],\"created\":false}',1799162105104),
('delete-by-key','8iTkxzORFNT37gPJzPi7','{\"items\":[null],\"created\":false}',1799162105101),
('delete-by-prefix','LB5LVCnb8SnJnBnMuIwU','{\"items\":[],\"deleted\":2,\"more\":false}',1799162105112),
('delete-some','4DdM80d1ZegKqTuwDuwS','{\"items\":[],\"deleted\":1,\"more\":true}',1799162105108),
('guest	increment-guest','oksHMyRHYw6eibM3fTJQ','{\"items\":[{\"id\":1,\"name\":\"Crème 👍\",\"info_key\":\"likes\",\"info_num\":\"43\"}],\"created\":false}',1799162105076),
('increment','oksHMyRHYw6eibM3fTJQ','{\"items\":[{\"id\":1,\"name\":\"Crème 👍\",\"info_key\":\"likes\",\"info_num\":\"42\"}],\"created\":false}',1799162105052),
('increment-all','MoHexjZkAIzuwrU8Usz-','{\"items\":[{\"id\":7,\"name\":\"\",\"info_key\":\"stock\",\"info_num\":\"7\"}],\"created\":true}',1799162105057),
('increment-bound','K4VH5Hyka5dzf19DoSPN','{\"items\":[],\"refusal\":{\"code\":\"out_of_bounds\",\"detail\":\"The counter \\\"stock\\\" would become -45, which is below min 0.\",\"facts\":{\"info_key\":\"stock\",\"current\":\"5\"}}}',1799162105065),
('increment-if','siZZ1ge-vFl9wQnhizVZ','{\"items\":[{\"id\":7,\"name\":\"\",\"info_key\":\"stock\",\"info_num\":\"5\"}],\"created\":false}',1799162105061),
('increment-missing','4jzrc_JQJuk-yX8Rvldp','{\"items\":[],\"refusal\":{\"code\":\"not_found\",\"detail\":\"No counter has the key \\\"missing\\\".\",\"facts\":{\"info_key\":\"missing\"}}}',1799162105071),
('increment-overflow','XIVOFW1jd72lT0KCyQlr','{\"items\":[],\"refusal\":{\"code\":\"overflow\",\"detail\":\"The counter \\\"highest\\\" would become 9223372036854775808, which is outside 64 bits.\",\"facts\":{\"info_key\":\"highest\",\"current\":\"9223372036854775807\"}}}',1799162105068),
('set','7cOtYFlTVOD5UqMgo17p','{\"items\":[{\"id\":5,\"name\":\"\",\"info_key\":\"lowest\",\"info_num\":\"-9223372036854775808\"}],\"created\":true}',1799162105036),
('set-all','1DBkTSW87rl8AtrtrSxo','{\"items\":[{\"id\":6,\"name\":\"Best\",\"info_key\":\"score\",\"info_num\":\"70\"}],\"created\":true}',1799162105040),
('set-beaten','uwVQTu87Dpw_Ud-7kxTR','{\"items\":[{\"id\":6,\"name\":\"Best\",\"info_key\":\"score\",\"info_num\":\"70\"}],\"created\":false}',1799162105044),
('set-if-none','qCMaaBQX4HmXZRWzmSFz','{\"items\":[],\"refusal\":{\"code\":\"precondition_failed\",\"detail\":\"The counter \\\"score\\\" matches If-None-Match.\",\"facts\":{\"info_key\":\"score\",\"current\":\"70\"}}}',1799162105048),
('transaction','24C4FeYJZxROLYUnLXRP','{\"items\":[{\"id\":8,\"name\":\"One\",\"info_key\":\"gone:1\",\"info_num\":\"1\"},{\"id\":9,\"name\":\"\",\"info_key\":\"gone:2\",\"info_num\":\"1\"},{\"id\":7,\"name\":\"\",\"info_key\":\"stock\",\"info_num\":\"4\"},{\"id\":10,\"name\":\"\",\"info_key\":\"gone:3\",\"info_num\":\"3\"},{\"id\":11,\"name\":\"\",\"info_key\":\"gone:4\",\"info_num\":\"4\"},{\"id\":12,\"name\":\"\",\"info_key\":\"gone:5\",\"info_num\":\"5\"},null]}',1799162105093),
('transaction-refused','4ERf-I_Nlb5PRIJWNsk2','{\"items\":[],\"refusal\":{\"code\":\"condition_failed\",\"detail\":\"The counter \\\"stock\\\" does not hold if_num 0.\",\"facts\":{\"info_key\":\"stock\",\"current\":\"4\",\"operation_index\":1}}}',1799162105098),
('update-by-id','uI2uBK6YfuapuO3ok6dD','{\"items\":[{\"id\":1,\"name\":\"Likes\",\"info_key\":\"likes\",\"info_num\":\"43\"}],\"created\":false}',1799162105085),
('update-by-key','jvaxGZ5xQMDm0urn7fQu','{\"items\":[{\"id\":6,\"name\":\"\",\"info_key\":\"best\",\"info_num\":\"71\"}],\"created\":false}',1799162105080),
('update-changed','H3eeSwRb_VUn7vtEvCX1','{\"items\":[],\"refusal\":{\"code\":\"precondition_failed\",\"detail\":\"The counter \\\"likes\\\" does not match If-Match; read it again.\",\"facts\":{\"info_key\":\"likes\",\"current\":\"43\"}}}',1799162105088);
/*!40000 ALTER TABLE `idempotency_record` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `lock_grant`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `lock_grant` (
  `name` varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_nopad_bin NOT NULL,
  `holder` varchar(32) CHARACTER SET ascii COLLATE ascii_general_ci NOT NULL,
  `expires_at` bigint(20) NOT NULL,
  PRIMARY KEY (`name`),
  KEY `lock_grant_expiry` (`expires_at`)
) ENGINE=InnoDB DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci ROW_FORMAT=DYNAMIC;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `lock_grant` WRITE;
/*!40000 ALTER TABLE `lock_grant` DISABLE KEYS */;
INSERT INTO `lock_grant` VALUES
('nightly','XwSepKNpuejt2aBgo5ba',1799079305116);
/*!40000 ALTER TABLE `lock_grant` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `num_info`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `num_info` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `name` varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci NOT NULL DEFAULT '',
  `info_key` varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_nopad_bin NOT NULL,
  `info_num` bigint(20) NOT NULL DEFAULT 0,
  PRIMARY KEY (`info_key`),
  UNIQUE KEY `num_info_id` (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=13 DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci ROW_FORMAT=DYNAMIC COMMENT='NumInfo counters';
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `num_info` WRITE;
/*!40000 ALTER TABLE `num_info` DISABLE KEYS */;
INSERT INTO `num_info` VALUES
(3,'it\'s \\','Thé ',0),
(6,'','best',71),
(4,'','highest',9223372036854775807),
(1,'Likes','likes',43),
(5,'','lowest',-9223372036854775808),
(7,'','stock',4);
/*!40000 ALTER TABLE `num_info` ENABLE KEYS */;
UNLOCK TABLES;
DROP TABLE IF EXISTS `numinfo_migrations`;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `numinfo_migrations` (
  `id` int(11) NOT NULL AUTO_INCREMENT,
  `timestamp` bigint(20) NOT NULL,
  `name` varchar(255) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=3 DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci;
/*!40101 SET character_set_client = @saved_cs_client */;

LOCK TABLES `numinfo_migrations` WRITE;
/*!40000 ALTER TABLE `numinfo_migrations` DISABLE KEYS */;
INSERT INTO `numinfo_migrations` VALUES
(1,1798761600000,'CreateTables1798761600000'),
(2,1798848000000,'CreateLocks1798848000000');
/*!40000 ALTER TABLE `numinfo_migrations` ENABLE KEYS */;
UNLOCK TABLES;
/*!40103 SET TIME_ZONE=@OLD_TIME_ZONE */;

/*!40101 SET SQL_MODE=@OLD_SQL_MODE */;
/*!40014 SET FOREIGN_KEY_CHECKS=@OLD_FOREIGN_KEY_CHECKS */;
/*!40014 SET UNIQUE_CHECKS=@OLD_UNIQUE_CHECKS */;
/*!40101 SET CHARACTER_SET_CLIENT=@OLD_CHARACTER_SET_CLIENT */;
/*!40101 SET CHARACTER_SET_RESULTS=@OLD_CHARACTER_SET_RESULTS */;
/*!40101 SET COLLATION_CONNECTION=@OLD_COLLATION_CONNECTION */;
/*!40111 SET SQL_NOTES=@OLD_SQL_NOTES */;

