-- An answers file of version 1, for survey.toml. Every later sosie must read it as it is.
PRAGMA application_id=1399812929;
PRAGMA user_version=1;
BEGIN TRANSACTION;
CREATE TABLE answers (key BLOB PRIMARY KEY, reports TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "answers" VALUES(X'84E0C0EAFAA95A34C293F278AC52E45C','{"cheated":1,"drugs":3,"income":30,"job":[0,4],"stole":0,"visits":1}');
INSERT INTO "answers" VALUES(X'E0CCA2965509DF678C8064F5E0B90760','{"stole":1}');
CREATE TABLE survey (collection TEXT NOT NULL, questions TEXT NOT NULL);
INSERT INTO "survey" VALUES('68d53cd0388c066564c2707f0b3ec4a9','{"cheated": {"rule": {"type": "binary", "arms": [[["16777216", "91967481"], ["75190265", "91967481"]]]}, "choices": []}, "stole": {"rule": {"type": "binary", "arms": [[["1", "2"], ["1", "1"]]]}, "choices": []}, "drugs": {"rule": {"type": "binary", "arms": [[["1", "10"], ["9", "10"]], [["3", "5"], ["14", "15"]]]}, "choices": []}, "job": {"rule": {"type": "subset", "labels": 5, "size": 2, "own": ["55321904", "105653552"]}, "choices": ["Nurse", "Teacher", "<img src=x onerror=alert(1)>", "Farmer", "Other"]}, "visits": {"rule": {"type": "wave", "low": 0.0, "step": 1.0, "points": 10, "reach": 2, "near": ["228026005", "379020949"]}, "choices": []}, "income": {"rule": {"type": "wave", "low": 0.0, "step": 10000.0, "points": 21, "reach": 5, "near": ["11", "11"]}, "choices": []}}');
COMMIT;
